#pragma once

// These functions take a spec's `to` or `from`, which holds a `volume` or an `s3` block.

#include <string>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

// Returns the volume's path or the bucket's prefix, without a slash at its end.
std::string FolderOf(const Json& storage);

// Returns only the volume or the bucket of `storage`, with `folder` as its path or prefix.
Json Relocated(const Json& storage, const std::string& folder);

// Returns text such as "s3://backups/shop" or "shop on the claim dumps".
std::string DescribeStorage(const Json& storage);

// Returns the spec that a job gets: `from` is the dump that the status has pinned, if there is one.
Json PinnedSpec(const Resource& resource);

// Returns the claim that several pods are to mount, or "" on S3 and for one pod.
std::string SharedClaimOf(const Resource& resource);

}  // namespace headroom::controller
