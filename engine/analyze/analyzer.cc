#include "engine/analyze/analyzer.h"

#include <algorithm>

#include "engine/analyze/watchdog.h"
#include "engine/base/clock.h"
#include "engine/base/window.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

constexpr Bytes kLeastAnalyzeMemory = 1 * kMiB;
constexpr Bytes kCheapAnalyze = 32 * kMiB;
// A server's use is known to about this much, so no cheaper sample is known not to fit.
constexpr Bytes kEstimateError = 64 * kMiB;

// How one try at a table ended.
struct Try {
  std::string problem;  // It is empty on success.
  bool needs_less_memory = false;
  std::string detail;
  Bytes cost = 0;
  bool transient = false;
  bool too_late = false;
};

// ANALYZE reports most failures as rows of its result: table, operation, type and text.
void ReadAnalyzeRow(const Row& row, Try& outcome) {
  if (Contains(row[3], "doesn't support analyze")) outcome.detail = row[3];
  const bool is_error = EqualsIgnoringCase(row[2], "error");
  if (!is_error && row[3] != "Operation failed") return;
  if (outcome.problem.empty()) {
    outcome.problem = row[3];
    // Over its quota, MariaDB gives no cause.
    outcome.needs_less_memory =
        !is_error || Contains(ToLower(row[3]), "memory") || Contains(row[3], "-mem-used");
  }
}

// TiDB only warns that it passed over a table.
void ReadAnalyzeWarnings(Connection& connection, Try& outcome) {
  if (connection.WarningCount() == 0) return;
  connection.Query("SHOW WARNINGS", [&](const Row& row) {
    if (Contains(row[2], "analyze locked table")) outcome.problem = "its statistics are locked";
  });
}

bool IsInUse(Connection& connection, const TableName& table) {
  return !connection
              .FirstRow(fmt::format("SHOW OPEN TABLES FROM {} WHERE `Table` = {} AND In_use > 0",
                                    QuoteName(table.database), QuoteString(table.table)))
              .empty();
}

class Analyzer {
 public:
  Analyzer(Attempt& attempt, ServerLink& link, const AnalyzeOptions& options,
           std::unique_ptr<Session> first)
      : attempt_(attempt),
        link_(link),
        options_(options),
        watchdog_(link),
        sessions_(link.plan().threads) {
    sessions_.front() = std::move(first);
    if (options.max_duration) deadline_ = Tracker::Clock::now() + *options.max_duration;
  }

  TableResult Analyze(int worker, const AnalyzeTarget& target) {
    const std::string name = target.name.Display();
    Try outcome;
    const Bytes offered = link_.dialect().AnalyzeMemory(link_.plan());
    int transient_errors = 0;
    Bytes too_much = FreeFor(target);
    for (Bytes memory = offered; memory >= kLeastAnalyzeMemory;) {
      if (const char* why = WhyNotNow()) return {name, kOutOfTime, why};
      outcome = TryOnce(sessions_[worker], target.name,
                        {options_.histograms, memory, target.coming, too_much - 1});
      if (outcome.too_late) return {name, kOutOfTime, outcome.problem};
      // The last try takes the least that is useful.
      if (outcome.cost > memory && outcome.cost < too_much) {
        memory = too_much = outcome.cost;
        continue;
      }
      if (outcome.cost > memory) {
        const Bytes room = link_.plan().server_room * (outcome.cost / kKiB) / (memory / kKiB);
        return {name, kNotAnalyzed,
                fmt::format("a useful sample needs {} where {} is to be had; {}",
                            FormatSize(outcome.cost), FormatSize(memory),
                            link_.planner().FixForRoom(room))};
      }
      if (outcome.problem.empty()) {
        if (memory < offered)
          outcome.detail += fmt::format("{}retried within {}", outcome.detail.empty() ? "" : "; ",
                                        FormatSize(memory));
        return {name, kAnalyzed, outcome.detail};
      }
      sessions_[worker].reset();
      if (outcome.transient && attempt_.BackOff(transient_errors++)) continue;
      if (!outcome.needs_less_memory) break;
      too_much = outcome.cost;
      // A cheap table was probably stopped for another one's sake.
      memory = (outcome.cost > kCheapAnalyze ? outcome.cost : memory) / 2;
    }
    return {name, kNotAnalyzed, outcome.problem};
  }

  // Acts only on entering danger, so that a server which stays there still gets one table at a
  // time.
  void Watch() {
    const bool was_in_danger = std::exchange(in_danger_, link_.server_in_danger());
    // Any other statement would cost no less the next time.
    const bool samples = options_.histograms || costly_samples_ > 0;
    if (OutOfTime() || (samples && in_danger_ && !was_in_danger)) watchdog_.KillAll();
    if (WhyNotNow() != nullptr) attempt_.throttle().StopAwaitingReplicas();
  }

 private:
  // Returns what a statement may take if it runs alone. The server's own ANALYZE of rows that are
  // coming runs beside their load, and a shard cannot make the others wait.
  Bytes FreeFor(const AnalyzeTarget& target) const {
    const Limits& limits = link_.planner().limits();
    if (target.coming || attempt_.IsShard() || !limits.server_memory || !limits.server_baseline)
      return kEstimateError;
    return std::max(*limits.server_memory - *limits.server_baseline, kEstimateError);
  }

  bool OutOfTime() const { return deadline_ && Tracker::Clock::now() >= *deadline_; }

  // Returns why no statement may start, or null while one may. A statement that runs is stopped by
  // maxDuration, not by the window, and a window that has closed does not open again.
  const char* WhyNotNow() {
    if (OutOfTime()) return "maxDuration ran out";
    if (options_.window && !IsOpen(*options_.window, std::time(nullptr))) window_closed_ = true;
    return window_closed_ ? "the window closed" : nullptr;
  }

  Try TryOnce(std::unique_ptr<Session>& session, const TableName& name,
              const AnalyzeRequest& request) {
    if (!session) session = std::make_unique<Session>(attempt_, link_);
    Try outcome;
    try {
      // Nothing before the watchdog may wait for a lock on the table.
      const Table table = link_.dialect().AnalyzeNeedsColumns(session->connection(), request)
                              ? DescribeTable(session->connection(), link_.dialect(), name)
                              : Table{.name = name};
      if (!watchdog_.Run(session->connection(),
                         [&] { RunSteps(*session, table, request, outcome); })) {
        outcome.problem = "it was stopped because the server came close to its memory limit";
        outcome.needs_less_memory = true;
      }
    } catch (const SqlError& error) {
      if (error.reason() == Reason::kServerLost) throw;
      outcome.problem = error.what();
      outcome.needs_less_memory = error.reason() == Reason::kQuotaExceeded;
      outcome.transient = error.is_transient() && !link_.traits().topology.read_only;
    } catch (const Error& error) {
      if (error.reason() != Reason::kSourceChanged) throw;
      outcome.problem = "it no longer exists";
    }
    return outcome;
  }

  // Waits until the table is unused, or has been busy for two seconds with only short statements.
  // Returns false after ten minutes.
  bool AwaitLongQueries(Connection& connection, const TableName& table) {
    if (!link_.traits().analyze_stalls_behind_queries) return true;
    constexpr int kLooksInTwoSeconds = 40;
    for (int looks = 0; IsInUse(connection, table) && WhyNotNow() == nullptr; ++looks) {
      if (looks >= kLooksInTwoSeconds &&
          connection.Integer("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE INFO IS "
                             "NOT NULL AND TIME > 1") == 0)
        break;
      if (looks == 300 * kLooksInTwoSeconds) return false;
      Sleep(std::chrono::milliseconds(50), attempt_.stop());
    }
    return true;
  }

  void RunSteps(Session& session, const Table& table, const AnalyzeRequest& request, Try& outcome) {
    Connection& connection = session.connection();
    auto ticket = session.Admit(link_.planner().NarrowCost());
    const AnalyzeSteps steps = link_.dialect().PlanAnalyze(connection, table, request);
    outcome = {.detail = steps.detail, .cost = steps.cost};
    if (steps.cost > request.memory) return;
    for (const std::string& setting : steps.settings) {
      if (TrySet(connection, setting)) continue;
      outcome.detail = "with the server's own sample size";
      attempt_.tracker().Note(
          fmt::format("The account may not set {}, so the server's own value bounds ANALYZE.",
                      setting.substr(0, setting.find(' '))));
    }
    if (steps.cost > link_.planner().NarrowCost().bytes) {
      ticket.reset();
      ticket = session.Admit({steps.cost});
    }
    const int costly = steps.cost > kCheapAnalyze ? 1 : 0;
    costly_samples_ += costly;
    const std::shared_ptr<void> uncount(nullptr, [&](void*) { costly_samples_ -= costly; });
    for (const std::string& statement : steps.statements) {
      if (!AwaitLongQueries(connection, table.name))
        outcome.problem = "a long query kept it open, and ANALYZE would stall others behind that";
      if (const char* why = WhyNotNow()) outcome = {.problem = why, .too_late = true};
      if (!outcome.problem.empty()) return;
      connection.Query(statement, [&](const Row& row) { ReadAnalyzeRow(row, outcome); });
      ReadAnalyzeWarnings(connection, outcome);
    }
    if (!steps.lasting.empty()) attempt_.tracker().Note(steps.lasting);
  }

  Attempt& attempt_;
  ServerLink& link_;
  const AnalyzeOptions& options_;
  Watchdog watchdog_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::optional<Tracker::Clock::time_point> deadline_;
  bool in_danger_ = false;
  std::atomic<int> costly_samples_ = 0;  // It counts those that are being taken.
  std::atomic<bool> window_closed_ = false;
};

}  // namespace

std::vector<TableResult> AnalyzeTables(Attempt& attempt, ServerLink& link,
                                       const AnalyzeOptions& options,
                                       const std::vector<AnalyzeTarget>& tables,
                                       const std::function<void(const TableResult&)>& on_result,
                                       std::unique_ptr<Session> session) {
  std::vector<TableResult> results(tables.size());
  Analyzer analyzer(attempt, link, options, std::move(session));
  WorkerPool pool = attempt.NewPool(link.plan().threads);
  for (size_t i = 0; i < tables.size(); ++i) {
    pool.Submit(
        [&, i](int worker) {
          results[i] = analyzer.Analyze(worker, tables[i]);
          on_result(results[i]);
        },
        tables[i].open_cost);
  }
  link.Run(pool, Work::kOther, [&] { analyzer.Watch(); });
  return results;
}

std::string DescribeFailures(const std::vector<TableResult>& results) {
  std::vector<std::string> failed;
  for (const TableResult& result : results) {
    if (result.result == kNotAnalyzed)
      failed.push_back(fmt::format("{} ({})", result.table, Abbreviate(result.detail, 200)));
  }
  if (failed.empty()) return "";
  return fmt::format("{} got no statistics: {}", Count(std::ssize(failed), "table"),
                     ListSome(failed));
}

}  // namespace headroom
