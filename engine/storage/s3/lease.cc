#include "engine/storage/s3/lease.h"

#include <thread>

#include "engine/base/error.h"
#include "engine/storage/s3/listing.h"

namespace headroom::s3 {
namespace {

constexpr std::chrono::seconds kSafeTime(10);  // The rest is for a request that is on its way.
constexpr std::chrono::milliseconds kWatchPeriod(500);

}  // namespace

Lease::~Lease() {
  if (IsSafe()) client_.SendCleanup({.method = "DELETE", .key = key_});
}

bool Lease::Acquire() {
  const std::scoped_lock lock(mutex_);
  const State first = Read();
  const Clock::time_point start = Clock::now();
  for (State now = first;; now = Read()) {
    const bool is_free = now.version.empty() || now.text.starts_with(holder_);
    if (!is_free && now.version != first.version) return false;
    if (is_free || now.age > kLifetime || Clock::now() - start > kLifetime) {
      if (TryReplace(now)) return true;
    } else {
      std::this_thread::sleep_for(kWatchPeriod);
    }
  }
}

void Lease::Renew() {
  const std::scoped_lock lock(mutex_);
  RenewLocked();
}

bool Lease::IsSafe() const { return Clock::now() < safe_until_.load(); }

Request Lease::Guard(Request request) {
  request.before_each_try = [this] {
    if (IsSafe()) return;
    const std::scoped_lock lock(mutex_);
    while (!IsSafe()) RenewLocked();
  };
  return request;
}

Lease::State Lease::Read() {
  Request request{.action = "read", .method = "GET", .key = key_, .tolerated = {403, 404}};
  HttpReply reply = client_.Send(request);
  // An account that may list only some prefixes can be told 403 of an object that is not there.
  if (reply.status == 403 && IsListed(client_, key_)) {
    request.tolerated = {404};
    reply = client_.Send(request);
  }
  if (reply.status >= 300) return {};
  const auto now = reply.TimeIn("date");
  const auto written = reply.TimeIn("last-modified");
  return {FirstOf({ValueOf(reply.headers, "etag"), "*"}), reply.body,
          std::chrono::seconds(now && written ? *now - *written : 0)};
}

bool Lease::TryReplace(const State& seen) {
  const std::string text = fmt::format("{} {}\n", holder_, ++writes_);  // Each has its own ETag.
  Request request{.action = "write",
                  .method = "PUT",
                  .key = key_,
                  .headers = client_.settings().new_object_headers,
                  .body = text};
  if (has_conditions_) {
    request.headers.emplace(seen.version.empty() ? "if-none-match" : "if-match",
                            FirstOf({seen.version, "*"}));
    request.tolerated = {404, 412, 501};
  }
  const Clock::time_point start = Clock::now();
  if (client_.Send(request).status >= 300) {
    const State now = Read();
    // A store that refuses a condition which holds does not understand it.
    if (now.version == seen.version) has_conditions_ = false;
    // Otherwise it may be a first try that got through, and whose reply was lost.
    if (now.text != text) return false;
  }
  safe_until_ = start + kSafeTime;
  return true;
}

void Lease::RenewLocked() {
  for (State now = Read(); now.text.starts_with(holder_); now = Read()) {
    if (TryReplace(now)) return;
  }
  safe_until_ = Clock::time_point();
  throw Error(Reason::kLockTimeout,
              "another process has taken or removed {}, the lock of this dump; let it end, or "
              "choose another prefix",
              client_.Display(key_));
}

}  // namespace headroom::s3
