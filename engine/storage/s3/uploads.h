#pragma once

// The requests that open, find and abort multipart uploads.

#include <chrono>
#include <string>
#include <vector>

#include "engine/storage/s3/client/client.h"

namespace headroom::s3 {

struct Upload {
  std::string id;
  std::chrono::seconds age{0};  // It goes by the store's clock, and is 0 if that is not told.
};

Request BeginRequest(const std::string& key, Values headers);
// Returns the ID in the reply to a BeginRequest(), which is empty if it has none.
std::string UploadIdIn(const HttpReply& reply);

Request AbortRequest(const std::string& key, const std::string& upload_id);

// Returns the open uploads of that key.
std::vector<Upload> ListUploads(Client& client, const std::string& key);

}  // namespace headroom::s3
