#include "engine/analyze/analyzer.h"

#include <algorithm>

#include "engine/analyze/watchdog.h"
#include "engine/job/session.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

constexpr Bytes kMostAnalyzeMemory = 256 * kMiB;
constexpr Bytes kLeastAnalyzeMemory = 1 * kMiB;

// How one try at a table ended.
struct Try {
  std::string problem;  // Empty on success.
  bool needs_less_memory = false;
  std::string detail;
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

class Analyzer {
 public:
  Analyzer(JobContext& context, const AnalyzeOptions& options)
      : context_(context),
        options_(options),
        watchdog_(context),
        sessions_(context.plan().threads) {
    if (options.max_duration) deadline_ = Tracker::Clock::now() + *options.max_duration;
  }

  TableResult Analyze(int worker, const TableName& name) {
    Try outcome;
    Bytes memory = std::min(context_.plan().session_quota, kMostAnalyzeMemory);
    for (int tries = 0; memory >= kLeastAnalyzeMemory; memory /= 2, ++tries) {
      if (OutOfTime()) return {name.Display(), kOutOfTime, "maxDuration ran out"};
      outcome = TryOnce(sessions_[worker], name, memory);
      if (outcome.problem.empty()) {
        if (tries > 0)
          outcome.detail += fmt::format("{}retried within {}", outcome.detail.empty() ? "" : "; ",
                                        FormatSize(memory));
        return {name.Display(), kAnalyzed, outcome.detail};
      }
      sessions_[worker].reset();
      if (!outcome.needs_less_memory) break;
    }
    return {name.Display(), kNotAnalyzed, outcome.problem};
  }

  // Only on entering danger, so that a server which stays there still gets one table at a time.
  void Watch() {
    const bool was_in_danger = std::exchange(in_danger_, context_.server_in_danger());
    if (OutOfTime() || (in_danger_ && !was_in_danger)) watchdog_.KillAll();
  }

 private:
  bool OutOfTime() const { return deadline_ && Tracker::Clock::now() >= *deadline_; }

  Try TryOnce(std::unique_ptr<Session>& session, const TableName& name, Bytes memory) {
    if (!session) session = std::make_unique<Session>(context_);
    Connection& connection = session->connection();
    try {
      std::optional<Table> table = FindTable(connection, name);
      if (!table) return {"it no longer exists"};
      DescribeTables(connection, context_.dialect(), {&*table, 1});
      const AnalyzeSteps steps =
          context_.dialect().PlanAnalyze(*table, options_.histograms, memory);
      Try outcome{.detail = steps.detail};
      for (const std::string& setting : steps.settings) {
        if (TrySet(connection, setting)) continue;
        outcome.detail = "with the server's own sample size";
        context_.tracker().Note(
            fmt::format("The account may not set {}, so the server's own value bounds ANALYZE.",
                        setting.substr(0, setting.find(' '))));
      }
      const auto ticket =
          session->Admit({options_.histograms ? memory : context_.NarrowCost().bytes});
      const bool finished = watchdog_.Run(connection, [&] {
        for (const std::string& statement : steps.statements) {
          if (outcome.problem.empty())
            connection.Query(statement, [&](const Row& row) { ReadAnalyzeRow(row, outcome); });
        }
      });
      if (!finished)
        return {"it was stopped because the server came close to its memory limit", true};
      return outcome;
    } catch (const SqlError& error) {
      if (error.reason() == Reason::kServerLost) throw;
      return {error.what(), error.reason() == Reason::kQuotaExceeded};
    }
  }

  JobContext& context_;
  const AnalyzeOptions& options_;
  Watchdog watchdog_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::optional<Tracker::Clock::time_point> deadline_;
  bool in_danger_ = false;
};

}  // namespace

std::vector<TableResult> AnalyzeTables(
    JobContext& context, const AnalyzeOptions& options, const std::vector<TableName>& tables,
    const std::function<void(size_t, const TableResult&)>& on_result) {
  std::vector<TableResult> results(tables.size());
  Analyzer analyzer(context, options);
  WorkerPool pool = context.NewPool();
  for (size_t i = 0; i < tables.size(); ++i) {
    pool.Submit([&, i](int worker) {
      results[i] = analyzer.Analyze(worker, tables[i]);
      on_result(i, results[i]);
    });
  }
  context.Run(pool, [&] { analyzer.Watch(); });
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
