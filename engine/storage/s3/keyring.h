#pragma once

#include <functional>
#include <mutex>

#include "engine/storage/s3/key_sources.h"

namespace headroom::s3 {

// The keys in use, fetched when they are first needed and again before they expire. Keys with no
// expiry are fetched every minute, since their files may have been replaced. Thread-safe.
class Keyring {
 public:
  explicit Keyring(std::function<IssuedKeys()> fetch) : fetch_(std::move(fetch)) {}

  // Throws what `fetch` does, unless the keys that it has are still good.
  Credentials Current(std::time_t now);
  // The store has turned these down. If they are still the current ones, others will be fetched.
  void Doubt(const Credentials& refused);

 private:
  std::function<IssuedKeys()> fetch_;
  std::mutex mutex_;
  std::optional<IssuedKeys> keys_;
  std::time_t next_fetch_ = 0;
};

}  // namespace headroom::s3
