#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>

#include "engine/storage/s3/client/client.h"
#include "engine/storage/s3/heartbeat.h"

namespace headroom::s3 {

// The right to change a folder. Its record is an object that names the holder, written only on the
// condition that nobody else has done so since it was read. It lapses, by the store's clock, when
// its holder stops renewing it. It is safe for concurrent use.
//
// A record that the bucket will not replace is followed by a numbered piece, and the last piece
// counts. In such a bucket, and in one with versions, the holder renews the lease by a Heartbeat
// instead, as its record then says.
class Lease {
 public:
  static constexpr std::chrono::seconds kRenewalPeriod{3};
  static constexpr std::chrono::seconds kLifetime{15};

  Lease(Client& client, std::string key);
  // Releases the lease, if it can. Otherwise it lapses.
  ~Lease();

  // Returns whether someone holds the lease, as far as this account can see.
  static bool IsHeld(Client& client, const std::string& key);

  // Takes the lease, waiting for that of a dead holder to lapse. Returns false if the holder is
  // alive.
  bool Acquire();
  // Extends the lease. Throws kLockTimeout if another holder has taken it.
  void Renew();
  // Returns whether nobody can take it over in the next few seconds.
  bool IsSafe() const;

  // Returns `request` with a check before each try that the lease is still held.
  Request Guard(Request request);

 private:
  using Clock = std::chrono::steady_clock;

  struct State {
    int64_t piece = 0;
    std::string version;  // It is empty if there is no record.
    std::string text;     // The holder, a count of that holder's writes, and whether it beats.
    std::string beats;    // It changes with each beat of another holder's.
    std::chrono::seconds age{0};  // The time since the last write or beat.
    Clock::time_point read_at;
  };

  bool IsOurs(const State& state) const { return state.text.starts_with(holder_); }
  State Read();
  HttpReply Fetch(const std::string& key);
  Request WriteRequest(const State& seen) const;
  bool TryReplace(State& seen);
  bool Outlasts(const State& replaced);
  bool TryBeat();
  void RenewLocked();

  Client& client_;
  std::string key_;
  std::string holder_ = RandomToken();
  std::atomic<Clock::time_point> safe_until_{};
  std::mutex mutex_;
  Heartbeat heartbeat_;
  int64_t piece_ = 0;
  std::string text_;  // What it last tried to write.
  int64_t writes_ = 0;
  bool has_conditions_ = true;
  bool are_writes_kept_ = false;
  bool is_beating_ = false;
  // Until then the record tells of the heartbeat, and need not be written.
  Clock::time_point record_lasts_until_;
};

}  // namespace headroom::s3
