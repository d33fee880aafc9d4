#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "engine/storage/s3/auth/key_sources.h"

namespace headroom::s3 {

// Holds the keys in use, which are fetched when they are first needed and again before they expire.
// Keys with no expiry are fetched every minute, since their files may have been replaced. It is
// safe for concurrent use.
class Keyring {
 public:
  // Keyrings that exist at the same time and name the same `identity` share their keys.
  explicit Keyring(std::function<IssuedKeys()> fetch, const std::string& identity = "");

  // Returns the keys to use. Throws what `fetch` throws, unless the keys that it has are still
  // valid.
  Credentials Current(std::time_t now);
  // Records that the store refused these keys. If they are still the current ones, others will be
  // fetched.
  void MarkRefused(const Credentials& refused);

 private:
  struct Shared {
    std::mutex mutex;
    std::optional<IssuedKeys> keys;
    std::time_t next_fetch = 0;
  };

  std::function<IssuedKeys()> fetch_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace headroom::s3
