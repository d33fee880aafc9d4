#include "engine/storage/s3/auth/keyring.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

// These times are in seconds.
constexpr std::time_t kRereadPeriod = 60;
constexpr std::time_t kExpiryMargin = 300;
constexpr std::time_t kRetryPeriod = 5;

std::time_t NextFetch(const IssuedKeys& keys, std::time_t now) {
  if (!keys.expiry) return now + kRereadPeriod;
  return std::max(now + 1, *keys.expiry - std::min(kExpiryMargin, (*keys.expiry - now) / 2));
}

}  // namespace

Keyring::Keyring(std::function<IssuedKeys()> fetch, const std::string& identity)
    : fetch_(std::move(fetch)) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Shared>> by_identity;
  const std::scoped_lock lock(mutex);
  if (!identity.empty()) shared_ = by_identity[identity].lock();
  if (!shared_) by_identity[identity] = shared_ = std::make_shared<Shared>();
}

Credentials Keyring::Current(std::time_t now) {
  const std::scoped_lock lock(shared_->mutex);
  auto& keys = shared_->keys;
  if (keys && now < shared_->next_fetch) return keys->credentials;
  const auto start = std::chrono::steady_clock::now();
  try {
    keys = fetch_();
    shared_->next_fetch = NextFetch(*keys, now);
  } catch (const Error&) {
    if (!keys || (keys->expiry && *keys->expiry <= now)) throw;
    // Every request waits while a silent service is asked, so that must not be most of the time.
    const std::time_t spent = (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);
    const std::time_t retry = now + kRetryPeriod + 7 * spent;
    shared_->next_fetch = std::min(retry, keys->expiry.value_or(retry));
  }
  return keys->credentials;
}

void Keyring::MarkRefused(const Credentials& refused) {
  const std::scoped_lock lock(shared_->mutex);
  auto& keys = shared_->keys;
  if (keys && keys->credentials == refused) keys.reset();
}

}  // namespace headroom::s3
