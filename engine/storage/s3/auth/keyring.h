#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "engine/storage/s3/auth/key_sources.h"

namespace headroom::s3 {

// The keys in use, fetched when they are first needed and again before they expire. Keys with no
// expiry are fetched every minute, since their files may have been replaced. Thread-safe.
class Keyring {
 public:
  // Those that live at the same time and name the same `identity` have their keys in common.
  explicit Keyring(std::function<IssuedKeys()> fetch, const std::string& identity = "");

  // Throws what `fetch` does, unless the keys that it has are still good.
  Credentials Current(std::time_t now);
  // The store has turned these down. If they are still the current ones, others will be fetched.
  void Doubt(const Credentials& refused);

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
