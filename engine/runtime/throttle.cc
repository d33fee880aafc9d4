#include "engine/runtime/throttle.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

// The longest wait for one payment. The rest stays owed.
constexpr RateLimit::Clock::duration kLongestPayment = std::chrono::minutes(5);

}  // namespace

void Throttle::Start(const JobRequest& request) {
  const ThrottleOptions& options = request.pace.throttle;
  for (const Replica& replica : options.replicas) {
    Endpoint endpoint = request.endpoint;
    endpoint.socket.clear();
    endpoint.host = replica.host;
    endpoint.port = replica.port.value_or(endpoint.port);
    replicas_.emplace_back(endpoint, options.max_replica_lag.value_or(std::chrono::seconds(0)),
                           stop_);
  }
  if (!options.bytes_per_second) return;
  rate_.emplace(*options.bytes_per_second, RateLimit::Clock::now());
  urgent_rate_.emplace(*options.bytes_per_second, RateLimit::Clock::now());
  rate_detail_ = fmt::format("the limit is {}/s", FormatSize(*options.bytes_per_second));
}

void Throttle::PayFor(Bytes bytes, bool urgent) {
  if (!rate_ || bytes <= 0) return;
  auto debt = rate_->Charge(bytes, RateLimit::Clock::now());
  if (urgent) debt = std::min(debt, urgent_rate_->Charge(bytes, RateLimit::Clock::now()));
  if (debt == RateLimit::Clock::duration::zero()) return;
  const auto pause = tracker_.Pause("Throttle", rate_detail_);
  Sleep(std::min(debt, kLongestPayment), stop_);
  ThrowIfStopped(stop_);  // Rows that have arrived already would otherwise pass at full speed.
}

void Throttle::AwaitReplicas() {
  for (std::shared_ptr<void> pause; !ignores_replicas_;) {
    std::string wait_reason;
    for (const ReplicaWatch& replica : replicas_) {
      if (wait_reason.empty()) wait_reason = replica.WaitReason();
    }
    if (wait_reason.empty()) return;
    pause = tracker_.Pause("ReplicaLag", std::move(wait_reason));
    Sleep(std::chrono::milliseconds(250), stop_);
    ThrowIfStopped(stop_);
  }
}

}  // namespace headroom
