#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>

#include "engine/storage/s3/client/client.h"

namespace headroom::s3 {

// The right to change a folder. It is an object that names its holder, written only on the
// condition that nobody else has done so since it was read. It lapses, by the store's clock, when
// its holder stops renewing it. A store without conditional writes lets two writers in only if they
// start at the same moment. It is safe for concurrent use.
class Lease {
 public:
  static constexpr std::chrono::seconds kRenewalPeriod{3};
  static constexpr std::chrono::seconds kLifetime{15};

  Lease(Client& client, std::string key) : client_(client), key_(std::move(key)) {}
  // Releases the lease, if it can.
  ~Lease();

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
    std::string version;  // It is empty if there is no lease.
    std::string text;     // The holder, and a count of that holder's writes.
    std::chrono::seconds age{0};
  };

  State Read();
  bool TryReplace(const State& seen);
  void RenewLocked();

  Client& client_;
  std::string key_;
  std::string holder_ = RandomToken();
  std::atomic<Clock::time_point> safe_until_{};
  std::mutex mutex_;
  int64_t writes_ = 0;
  bool has_conditions_ = true;
};

}  // namespace headroom::s3
