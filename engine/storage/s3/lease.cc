#include "engine/storage/s3/lease.h"

#include <algorithm>
#include <thread>

#include "engine/base/error.h"
#include "engine/storage/s3/listing.h"
#include "engine/storage/s3/pieces.h"
#include "engine/storage/s3/uploads.h"
#include "engine/storage/storage.h"

namespace headroom::s3 {
namespace {

constexpr std::chrono::seconds kSafeTime(10);  // The rest is for a request that is on its way.
constexpr std::chrono::milliseconds kWatchPeriod(500);
constexpr std::chrono::seconds kSettlingTime(2);
// Retention takes a run whose files have not changed for a day as dead.
constexpr std::chrono::hours kRecordPeriod(6);
constexpr std::string_view kBeatsSuffix = " beats\n";

// `record` starts with its holder. No object ever has this key.
std::string HeartbeatKey(const std::string& lease_key, std::string_view record) {
  return fmt::format("{}.alive-{}", lease_key, record.substr(0, record.find(' ')));
}

}  // namespace

Lease::Lease(Client& client, std::string key)
    : client_(client), key_(std::move(key)), heartbeat_(client, HeartbeatKey(key_, holder_)) {}

// The piece that counts goes last, so that no earlier one counts again.
Lease::~Lease() {
  for (int64_t piece = 0; piece <= piece_ && IsSafe(); ++piece) {
    if (!client_.SendCleanup({.method = "DELETE", .key = PieceKey(key_, piece)})) break;
  }
}

bool Lease::IsHeld(Client& client, const std::string& key) {
  try {
    const State state = Lease(client, key).Read();
    return !state.version.empty() && state.age <= kLifetime;
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageFailed) throw;
    return false;
  }
}

bool Lease::Acquire() {
  const std::scoped_lock lock(mutex_);
  const State first = Read();
  const Clock::time_point start = Clock::now();
  for (State now = first;; now = Read()) {
    const bool is_free = now.version.empty() || IsOurs(now);
    // Beats that are gone are those of a holder that has left.
    const bool has_beaten = !now.beats.empty() && now.beats != first.beats;
    if (!is_free && (now.version != first.version || has_beaten)) return false;
    if (!is_free && now.age <= kLifetime && Clock::now() - start <= kLifetime) {
      std::this_thread::sleep_for(kWatchPeriod);
    } else if (TryReplace(now)) {
      if (!Outlasts(now)) return false;
      if (!now.beats.empty()) Heartbeat::Clear(client_, HeartbeatKey(key_, now.text));
      return true;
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
  // While the lease is safe, nobody else adds a piece.
  const int64_t piece = IsSafe() ? piece_ : LastPieceOf(client_, key_);
  State state{.read_at = Clock::now()};
  const HttpReply reply = Fetch(PieceKey(key_, piece));
  if (reply.status >= 300) return state;
  state.piece = piece;
  state.version = FirstOf({ValueOf(reply.headers, "etag"), "*"});
  state.text = reply.body;
  const auto now = reply.TimeIn("date");
  const auto written = reply.TimeIn("last-modified");
  if (now && written) state.age = std::chrono::seconds(*now - *written);
  if (IsOurs(state) || !state.text.ends_with(kBeatsSuffix)) return state;
  for (const Upload& beat : ListUploads(client_, HeartbeatKey(key_, state.text))) {
    state.beats += beat.id;
    state.age = std::min(state.age, beat.age);
  }
  return state;
}

HttpReply Lease::Fetch(const std::string& key) {
  try {
    return client_.Send({.action = "read", .method = "GET", .key = key, .tolerated = {404}});
  } catch (const ArchivedObject&) {
    // A lifecycle rule has found a record that was left long ago.
    return client_.Send({.action = "read", .method = "HEAD", .key = key, .tolerated = {404}});
  } catch (const Forbidden&) {
    // An account that may list only some prefixes can be told 403 of an object that is not there.
    if (!IsListed(client_, key)) return {.status = 404};
    return client_.Send({.action = "read", .method = "GET", .key = key, .tolerated = {404}});
  }
}

Request Lease::WriteRequest(const State& seen) const {
  Request request{.action = "write",
                  .method = "PUT",
                  .key = PieceKey(key_, seen.piece),
                  .headers = client_.settings().new_object_headers,
                  .body = text_};
  if (has_conditions_) {
    request.headers.emplace(seen.version.empty() ? "if-none-match" : "if-match",
                            FirstOf({seen.version, "*"}));
    request.tolerated = {404, 412, 501};
  }
  return request;
}

// If the record cannot be replaced, `seen` moves on to the next piece.
bool Lease::TryReplace(State& seen) {
  // Each has its own ETag.
  text_ = fmt::format("{} {}{}", holder_, ++writes_, is_beating_ ? kBeatsSuffix : "\n");
  const Clock::time_point start = Clock::now();
  try {
    const HttpReply reply = client_.Send(WriteRequest(seen));
    are_writes_kept_ |= FirstOf({ValueOf(reply.headers, "x-amz-version-id"), "null"}) != "null";
    if (reply.status >= 300) {
      const State now = Read();
      // A store that refuses a condition which holds does not understand it.
      if (seen.version.empty() ? now.version.empty() || now.piece < seen.piece
                               : now.version == seen.version)
        has_conditions_ = false;
      // Otherwise it may be a first try that got through, and whose reply was lost.
      if (now.text != text_) return false;
    }
  } catch (const Forbidden&) {
    if (!seen.version.empty()) {
      ++seen.piece;
      seen.version.clear();
      return TryReplace(seen);
    }
    // A rival has made the piece, or a try whose reply was lost, unless the account may not write.
    const HttpReply now = Fetch(PieceKey(key_, seen.piece));
    if (now.status >= 300) throw;
    if (now.body != text_) return false;
  }
  piece_ = seen.piece;
  are_writes_kept_ |= piece_ > 0;
  record_lasts_until_ = is_beating_ ? start + kRecordPeriod : start;
  safe_until_ = start + kSafeTime;
  return true;
}

// Returns whether the record that was just written in place of `replaced` keeps rivals out. It does
// at once if the store refuses the same write a second time. Otherwise the last writer wins. A
// rival that also saw the lease free writes within kSettlingTime of that, or else it waits until
// the earlier winner has renewed the lease or stopped.
bool Lease::Outlasts(const State& replaced) {
  try {
    if (has_conditions_ && client_.Send(WriteRequest(replaced)).status >= 300) return true;
  } catch (const Forbidden&) {
    return true;
  }
  safe_until_ = Clock::time_point();
  const bool was_prompt = Clock::now() - replaced.read_at < kSettlingTime;
  std::this_thread::sleep_for(was_prompt ? kSettlingTime : kSafeTime);
  State now = Read();
  return IsOurs(now) && TryReplace(now);
}

// A rival may already have seen a lease lapse that is no longer safe. Only a write of the record
// stops that one.
bool Lease::TryBeat() {
  const Clock::time_point start = Clock::now();
  is_beating_ = are_writes_kept_ && heartbeat_.Beat();
  if (!is_beating_ || !IsSafe() || start >= record_lasts_until_ || !IsOurs(Read())) return false;
  safe_until_ = start + kSafeTime;
  return true;
}

void Lease::RenewLocked() {
  if (TryBeat()) return;
  for (State now = Read(); IsOurs(now); now = Read()) {
    if (TryReplace(now)) return;
  }
  safe_until_ = Clock::time_point();
  throw Error(Reason::kLockTimeout,
              "another process has taken or removed {}, the lock of this dump; let it end, or "
              "choose another prefix",
              client_.Display(key_));
}

}  // namespace headroom::s3
