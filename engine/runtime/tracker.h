#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/base/progress.h"
#include "engine/sizing/plan.h"

namespace headroom {

struct ServerProcess {
  std::string identity;  // It starts with the host's name and a colon.
  std::chrono::steady_clock::time_point start;
};

// Collects an attempt's progress, notes and results, which can be read while it runs and after it
// has ended. It is thread-safe.
class Tracker {
 public:
  using Clock = std::chrono::steady_clock;

  // An amount of progress. `work` is in any unit that the job likes, and gives percent and ETA.
  struct Advance {
    int64_t work = 0;
    int64_t tables = 0;
    int64_t rows = 0;
    Bytes bytes = 0;
  };

  // `on_milestone` is called, with no lock held, when the stage or the plan changes.
  explicit Tracker(std::function<void()> on_milestone = [] {})
      : on_milestone_(std::move(on_milestone)) {}

  void SetStage(std::string stage);
  void SetPlan(const Plan& plan);
  void SetServer(ServerProcess server);

  void SetTotals(int64_t tables, int64_t work);
  void Add(const Advance& advance);
  // Adds work of earlier attempts, which counts for percent but not for rate.
  void AddEarlier(const Advance& advance);

  void SetHistoryGrowth(int64_t transactions);
  void SetWindow(RecoveryWindow window);
  void SetWorkers(int active, Bytes admitted, std::string_view waiting_for);
  // These override the workers' reason while the result lives. A pause is one that the user asked
  // for, and so is no stall.
  [[nodiscard]] std::shared_ptr<void> WaitForLock() { return Begin({"Lock", "", false}); }
  [[nodiscard]] std::shared_ptr<void> Pause(std::string waiting_for, std::string detail) {
    return Begin({std::move(waiting_for), std::move(detail), true});
  }
  bool paused() const;

  // Logs a warning, and keeps it for the outcome. A repeated note is dropped.
  void Note(const std::string& note);
  // Keeps the omission for the outcome and a dump's manifest. A repeated one is dropped. It logs
  // nothing, since one note can cover many omissions.
  void Omit(Omission omission);

  // Logs the result, and keeps it for the outcome.
  void AddResult(TableResult result);

  Progress progress() const;
  // Returns how long the attempt has been in that stage, up to the last change of stage.
  Clock::duration TimeIn(const std::string& stage) const;
  std::optional<Plan> plan() const;
  // Returns the server that the attempt reached, if any.
  std::optional<ServerProcess> server() const;
  std::vector<std::string> notes() const;
  std::vector<TableResult> results() const;
  std::vector<Omission> omissions() const;

 private:
  struct Wait {
    std::string reason;
    std::string detail;
    bool is_pause = false;
  };
  struct Sample {
    Clock::time_point time;
    Bytes bytes = 0;
  };

  std::shared_ptr<void> Begin(Wait wait);
  // Returns the rate over the last half minute, or over all the work once that is done. The mutex
  // must be held.
  Bytes Rate(Clock::time_point now) const;

  std::function<void()> on_milestone_;
  mutable std::mutex mutex_;
  Progress progress_{.stage = "Connecting"};
  std::optional<Plan> plan_;
  std::optional<ServerProcess> server_;
  Clock::time_point stage_start_ = Clock::now();
  std::map<std::string, Clock::duration> stage_times_;
  Clock::time_point work_start_ = Clock::now();
  int64_t work_total_ = 0;
  Advance done_;
  Advance earlier_;
  std::list<Wait> waits_;
  // The values of `done_.bytes` before an addition, at most one a second.
  std::deque<Sample> samples_;
  std::vector<std::string> notes_;
  std::vector<TableResult> results_;
  std::set<Omission> omissions_;
};

}  // namespace headroom
