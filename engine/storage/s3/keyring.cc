#include "engine/storage/s3/keyring.h"

#include <algorithm>
#include <chrono>

#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

// In seconds.
constexpr std::time_t kRereadPeriod = 60;
constexpr std::time_t kExpiryMargin = 300;
constexpr std::time_t kRetryPeriod = 5;

std::time_t NextFetch(const IssuedKeys& keys, std::time_t now) {
  if (!keys.expiry) return now + kRereadPeriod;
  return std::max(now + 1, *keys.expiry - std::min(kExpiryMargin, (*keys.expiry - now) / 2));
}

}  // namespace

Credentials Keyring::Current(std::time_t now) {
  const std::scoped_lock lock(mutex_);
  if (keys_ && now < next_fetch_) return keys_->credentials;
  const auto start = std::chrono::steady_clock::now();
  try {
    keys_ = fetch_();
    next_fetch_ = NextFetch(*keys_, now);
  } catch (const Error&) {
    if (!keys_ || (keys_->expiry && *keys_->expiry <= now)) throw;
    // Every request waits while a silent service is asked, so that must not be most of the time.
    const std::time_t spent = (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);
    const std::time_t retry = now + kRetryPeriod + 7 * spent;
    next_fetch_ = std::min(retry, keys_->expiry.value_or(retry));
  }
  return keys_->credentials;
}

void Keyring::Doubt(const Credentials& refused) {
  const std::scoped_lock lock(mutex_);
  if (keys_ && keys_->credentials == refused) keys_.reset();
}

}  // namespace headroom::s3
