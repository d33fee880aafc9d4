#include "jobs/commands/lost_server.h"

#include <spdlog/spdlog.h>

#include "engine/base/clock.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/server.h"

namespace headroom {

AfterLoss AwaitServer(const Endpoint& endpoint, const std::optional<ServerProcess>& lost,
                      const std::stop_token& stop) {
  using std::chrono::milliseconds;
  constexpr std::chrono::seconds kPatience(120);
  constexpr int kEnoughOthers = 40;
  spdlog::info("Waiting up to {} for the server", FormatDuration(kPatience));
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  int others = 0;
  while (others < kEnoughOthers && Sleep(milliseconds(others > 0 ? 100 : 500), stop) &&
         std::chrono::steady_clock::now() < deadline) {
    try {
      const auto connection = Server(endpoint, {}, stop).Connect(kMiB, stop);
      if (!lost) return AfterLoss::kSame;
      if (ReadServerIdentity(*connection) == lost->identity) {
        // Uptime is in whole seconds, so two readings of one start can be a second apart.
        const bool restarted = ReadStartTime(*connection) > lost->start + milliseconds(1200);
        return restarted ? AfterLoss::kRestarted : AfterLoss::kSame;
      }
      ++others;
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
    }
  }
  return others < kEnoughOthers ? AfterLoss::kSilent : AfterLoss::kReplaced;
}

}  // namespace headroom
