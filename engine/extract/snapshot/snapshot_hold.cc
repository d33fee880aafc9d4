#include "engine/extract/snapshot/snapshot_hold.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "engine/base/clock.h"
#include "engine/extract/spread/units.h"
#include "engine/sizing/quantity.h"
#include "engine/sizing/retry.h"

namespace headroom {
namespace {

// The longest retry delay, and two minutes for a server or a pod to start.
constexpr std::chrono::minutes kLongestBreak{3};
// A guess on the slow side, since a needless note costs less than a dump that starts over.
constexpr Bytes kAssumedSessionRate = 8 * kMiB;
constexpr std::chrono::seconds kHoldCheckPeriod{2};
constexpr std::chrono::milliseconds kHoldReconnectDelay{500};

// One session at a timestamp, on a thread of its own. A failure here never ends the dump, whose
// next attempt finds out what is left of the snapshot.
class SnapshotHold {
 public:
  SnapshotHold(Endpoint endpoint, std::string timestamp)
      : endpoint_(std::move(endpoint)),
        timestamp_(std::move(timestamp)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

 private:
  void Run(const std::stop_token& stop) {
    try {
      do {
        try {
          Stay(stop);
        } catch (const Error& error) {
          if (!IsWorthAnotherTry(error.reason())) throw;
        }
      } while (Sleep(kHoldReconnectDelay, stop));
    } catch (const std::exception& error) {
      spdlog::debug("Nothing holds the snapshot between attempts: {}", error.what());
    }
  }

  // Returns only when it is stopped. The checks keep the session from being closed as idle.
  void Stay(const std::stop_token& stop) {
    const Server server(endpoint_, {}, stop);
    const History* history = server.dialect().history();
    if (history == nullptr) throw Error(Reason::kSnapshotGone, "another kind of server answers");
    const auto connection = server.Connect(kMiB, stop);
    do {
      if (!history->IsAt(*connection, timestamp_)) history->Enter(*connection, timestamp_);
      has_held_ = true;
    } while (Sleep(kHoldCheckPeriod, stop));
  }

  // If there was no connection to spare beside the attempt's own, the next attempt needs them all.
  // Repeating a refused login could lock the account.
  bool IsWorthAnotherTry(Reason reason) const {
    return has_held_ && reason != Reason::kSnapshotGone && OutcomeOf(reason) != Outcome::kFailed;
  }

  const Endpoint endpoint_;
  const std::string timestamp_;
  bool has_held_ = false;
  std::jthread thread_;
};

void NoteSnapshotRisk(Attempt& attempt, ServerLink& link, const std::string& timestamp,
                      const std::vector<Table>& tables) {
  const JobRequest& request = attempt.request();
  DumpOutlook dump{.sessions = link.planner().shard_plan().Sessions(),
                   .bytes_per_second = request.pace.throttle.bytes_per_second};
  if (request.dump.content != Content::kSchema) {
    for (const Table& table : tables) dump.bytes += EstimateBytes(table);
  }
  try {
    const auto aside = link.ConnectAside(attempt.stop());
    const auto life = link.dialect().history()->LifeOf(*aside, timestamp);
    const std::string risk = life ? SnapshotRisk(*life, dump) : "";
    if (!risk.empty()) attempt.tracker().Note(risk);
  } catch (const SqlError& error) {
    spdlog::debug("Cannot tell how long the snapshot lasts: {}", error.what());
  }
}

}  // namespace

std::string SnapshotRisk(const SnapshotLife& life, const DumpOutlook& dump) {
  const Bytes unthrottled = dump.sessions * kAssumedSessionRate;
  const Bytes rate = std::clamp<Bytes>(dump.bytes_per_second.value_or(unthrottled), 1, unthrottled);
  const auto final_age = life.age + std::chrono::seconds(dump.bytes / rate);
  if (final_age + kLongestBreak <= life.unheld) return "";

  // The server takes no more than a year.
  const auto advised =
      std::min(std::chrono::ceil<std::chrono::hours>(2 * (final_age + kLongestBreak)),
               std::chrono::hours(8760));
  const std::string danger =
      final_age > std::max(life.held, life.unheld)
          ? fmt::format("even open sessions hold it for only {}, so the dump may never finish",
                        FormatDuration(life.held))
          : "no session holds it while the server is lost or between a job's pods, so the retry "
            "delay can outlast it and the dump would start over";
  return fmt::format(
      "The snapshot may be {} old when the dump ends. The server keeps it for {}, and {}; set "
      "tidb_gc_life_time to {}h while the dump runs.",
      FormatDuration(std::chrono::ceil<std::chrono::minutes>(final_age)),
      FormatDuration(life.unheld), danger, advised.count());
}

void KeepSnapshot(Attempt& attempt, ServerLink& link, const std::string& timestamp,
                  const std::vector<Table>& tables) {
  if (timestamp.empty()) return;
  const JobRequest& request = attempt.request();
  // The prepare step has spoken for the whole dump.
  if (request.step != SpreadStep::kFinish) NoteSnapshotRisk(attempt, link, timestamp, tables);
  // The attempt's own sessions hold the timestamp while this one replaces an earlier attempt's.
  if (request.holds_snapshot)
    attempt.retry_state().hold = std::make_shared<SnapshotHold>(request.endpoint, timestamp);
}

}  // namespace headroom
