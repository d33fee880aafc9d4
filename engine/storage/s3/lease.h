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
// start at the same moment. Thread-safe.
class Lease {
 public:
  static constexpr std::chrono::seconds kRenewalPeriod{3};
  static constexpr std::chrono::seconds kLifetime{15};

  Lease(Client& client, std::string key) : client_(client), key_(std::move(key)) {}
  // Gives it up, if it can.
  ~Lease();

  // Waits out a holder that has died. False on seeing that one lives.
  bool Acquire();
  // Throws kLockTimeout if another has taken it.
  void Renew();
  // Whether nobody can take it over in the next few seconds.
  bool IsSafe() const;

  // The request, made to check before each try that the lease is still held.
  Request Guard(Request request);

 private:
  using Clock = std::chrono::steady_clock;

  struct State {
    std::string version;  // Empty if there is no lease.
    std::string text;     // Its holder, and a count of that one's writes.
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
