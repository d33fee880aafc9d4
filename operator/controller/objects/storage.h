#pragma once

// A spec's `to` or `from`, which holds a `volume` or an `s3` block.

#include <string>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

// The volume's path or the bucket's prefix, without a slash at its end.
std::string FolderOf(const Json& storage);

// Only the volume or the bucket, with another path or prefix.
Json Relocated(const Json& storage, const std::string& folder);

// "s3://backups/shop", or "shop on the claim dumps".
std::string DescribeStorage(const Json& storage);

// The spec that a job gets: `from` is the dump that the status has pinned, if there is one.
Json PinnedSpec(const Resource& resource);

// The claim that several pods are to mount. Empty on S3, and for one pod.
std::string SharedClaimOf(const Resource& resource);

}  // namespace headroom::controller
