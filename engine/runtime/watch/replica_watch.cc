#include "engine/runtime/watch/replica_watch.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/sizing/quantity.h"
#include "engine/sizing/retry.h"
#include "engine/sql/server.h"

namespace headroom {
namespace {

constexpr std::chrono::milliseconds kLagPeriod(500);
constexpr std::chrono::seconds kReplicaSilence(5);

}  // namespace

ReplicaWatch::ReplicaWatch(Endpoint endpoint, std::chrono::seconds max_lag,
                           const std::stop_token& stop)
    : endpoint_(std::move(endpoint)), max_lag_(max_lag) {
  try {
    const std::stop_callback forward(stop, [this] { stop_.request_stop(); });
    Poll();
  } catch (const Error& error) {
    // It is not the job's own server that is lost.
    const bool is_away = OutcomeOf(error.reason()) == Outcome::kServerLost;
    throw Error(is_away ? Reason::kTransientError : error.reason(),
                "cannot read the lag of the replica {}: {}", endpoint_.Address(), error.what());
  }
  thread_ = std::jthread([this](const std::stop_token& done) {
    const std::stop_callback forward(done, [this] { stop_.request_stop(); });
    while (Sleep(kLagPeriod, done)) {
      try {
        Poll();
      } catch (const Error& error) {
        connection_.reset();
        const std::scoped_lock lock(mutex_);
        wait_reason_ = fmt::format("the lag of {} is unknown: {}", endpoint_.Address(),
                                   Abbreviate(error.what(), 200));
        polled_at_ = Clock::now();
      }
    }
  });
}

std::string ReplicaWatch::WaitReason() const {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() - polled_at_ > kReplicaSilence) return endpoint_.Address() + " does not answer";
  return wait_reason_;
}

void ReplicaWatch::Poll() {
  if (!connection_) {
    const Server server(endpoint_, {}, stop_.get_token());
    connection_ = server.Connect(kMiB, stop_.get_token());
    query_ = server.dialect().ReplicaStatusQuery(*connection_);
  }
  std::vector<std::optional<std::string>> lags;
  if (!query_.empty()) lags = connection_->ColumnNamed(query_, "Seconds_Behind_");
  if (lags.empty()) {
    throw Error(Reason::kInvalidSpec,
                "it replicates from no server; name a replica of MySQL or MariaDB");
  }
  std::chrono::seconds worst(0);
  bool is_stopped = false;
  for (const std::optional<std::string>& lag : lags) {
    is_stopped |= !lag;
    worst = std::max(worst, std::chrono::seconds(ParseInteger(lag.value_or("")).value_or(0)));
  }
  const std::scoped_lock lock(mutex_);
  polled_at_ = Clock::now();
  wait_reason_.clear();
  if (worst > max_lag_)
    wait_reason_ = fmt::format("{} is {} behind", endpoint_.Address(), FormatDuration(worst));
  if (is_stopped) wait_reason_ = "replication is stopped on " + endpoint_.Address();
}

}  // namespace headroom
