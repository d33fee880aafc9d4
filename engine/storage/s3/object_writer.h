#pragma once

#include <memory>
#include <string>

#include "engine/storage/s3/lease.h"
#include "engine/storage/storage.h"

namespace headroom::s3 {

// Returns a sink that writes an object and buffers one part of kS3PartBytes. A larger object is a
// multipart upload, which is aborted unless it is finished. While that is open, an empty object at
// `marker_key` says so: a killed writer leaves the upload behind, and MinIO finds one only by its
// whole key. The marker stays in a bucket that forbids its removal.
std::unique_ptr<Sink> WriteObject(Client& client, Lease& lease, std::string key,
                                  std::string marker_key, Values headers);

// Aborts every open upload of that key, if the account may.
void AbortUploads(Client& client, Lease& lease, const std::string& key);

}  // namespace headroom::s3
