#pragma once

#include <string>
#include <vector>

#include "engine/storage/s3/client/client.h"

namespace headroom::s3 {

// A sign of life that leaves nothing in a bucket, even in one that keeps all that is written. Each
// beat opens an empty multipart upload and aborts an earlier one. Others see them by ListUploads().
// It belongs to one thread at a time.
class Heartbeat {
 public:
  Heartbeat(Client& client, std::string key) : client_(client), key_(std::move(key)) {}
  // Aborts its uploads, if it can.
  ~Heartbeat();

  // Returns false, now and later, if the store or the account does not allow it.
  bool Beat();

  // Aborts what a dead process's heartbeat left, if it can.
  static void Clear(Client& client, const std::string& key);

 private:
  bool TryBeat();

  Client& client_;
  std::string key_;
  std::vector<std::string> open_;  // The IDs of its uploads, the newest last.
  bool works_ = true;
};

}  // namespace headroom::s3
