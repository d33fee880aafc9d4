#include "engine/run/analyze_job.h"

#include <algorithm>
#include <limits>

#include "engine/analyze/analyzer.h"
#include "engine/analyze/table_shares.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

class AnalyzeJob final : public Job {
 public:
  AnalyzeJob(Attempt& attempt, ServerLink& link)
      : attempt_(attempt),
        link_(link),
        tracker_(attempt.tracker()),
        options_(attempt.request().analyze),
        first_(link.ConnectFirst()),
        opens_one_at_a_time_(link.planner().IsAtFloor() && !attempt.IsPrepare()) {}

  void Survey() override {
    link_.MeasureSurvey([&] {
      catalog_ = ListTables(catalog(), link_.dialect(), TableFilter(attempt_.request().tables),
                            opens_one_at_a_time_ ? TableDetail::kNames : TableDetail::kSizes);
      link_.planner().SizeFor(std::ssize(catalog_.tables), 0);
      if (!attempt_.IsShard()) SizeForShapes();
    });
    if (!attempt_.IsShard()) return;
    const Shard& shard = attempt_.request().shard;
    const TableShares shares(attempt_.request().deal, shard.count);
    std::erase_if(catalog_.tables,
                  [&](const Table& table) { return shares.ShardOf(table.name) != shard.index; });
  }

  // The stalest tables go first, so that a run which is cut short has done what matters most.
  void Prepare() override {
    link_.AdoptPlan();
    const auto total = std::ssize(catalog_.tables);
    tracker_.SetTotals(total, total);
    if (attempt_.IsPrepare()) return;
    const bool ranks =
        !opens_one_at_a_time_ || options_.stale_only || options_.max_duration || options_.window;
    std::multimap<double, const Table*, std::greater<>> by_staleness;
    for (const Table& table : catalog_.tables)
      by_staleness.emplace(ranks ? StalenessOf(table.name) : 1, &table);
    for (const auto& [staleness, table] : by_staleness) {
      if (staleness > 0 || !options_.stale_only) {
        chosen_.push_back({.name = table->name, .open_cost = OpenCost(table->shape)});
        continue;
      }
      tracker_.AddResult({table->name.Display(), kFresh});
      tracker_.AddEarlier({.work = 1, .tables = 1});
    }
  }

  void RunUnits() override {
    if (attempt_.IsPrepare()) return;
    tracker_.SetStage("Analyzing");
    results_ = AnalyzeTables(
        attempt_, link_, options_, chosen_,
        [&](const TableResult& result) {
          tracker_.AddResult(result);
          tracker_.Add({.work = 1, .tables = result.result == kAnalyzed ? 1 : 0});
        },
        first_ ? std::make_unique<Session>(attempt_, link_, std::move(first_)) : nullptr);
  }

  Summary Finish() override {
    if (attempt_.IsPrepare()) {
      return Prepared(attempt_, link_, Count(std::ssize(catalog_.tables), "table"),
                      AssignTables(catalog_.tables, link_.planner().shard_plan().pods));
    }
    if (const std::string failures = DescribeFailures(results_); !failures.empty()) {
      throw Error(Reason::kAnalyzeFailed, "{}", failures);
    }
    const auto left = std::ranges::count(results_, kOutOfTime, &TableResult::result);
    const auto fresh = std::ssize(catalog_.tables) - std::ssize(chosen_);
    std::string message = "Analyzed " + Count(std::ssize(results_) - left, "table");
    if (fresh > 0) message += fmt::format("; {} had fresh statistics", fresh);
    if (left > 0) {
      const std::string& why =
          std::ranges::find(results_, kOutOfTime, &TableResult::result)->detail;
      message += fmt::format("; {} before {} more", why, left);
      tracker_.Note(fmt::format("With {} left, {}.", Count(left, "table"), why));
    }
    return {message};
  }

 private:
  Connection& catalog() { return first_ ? *first_ : link_.control(); }

  // One session costs what it must, whatever the shapes.
  void SizeForShapes() {
    if (!link_.planner().costs().table_caches || link_.planner().shard_plan().Sessions() == 1)
      return;
    ShapeTables(catalog(), link_.dialect(), catalog_.tables);
    link_.planner().SizeFor(std::ssize(catalog_.tables), 0, ShapesOf(catalog_.tables));
  }

  // The catalog is sorted, so each database is read once.
  double StalenessOf(const TableName& name) {
    if (name.database != database_) {
      database_ = name.database;
      try {
        staleness_ = link_.dialect().ReadStaleness(catalog(), database_);
      } catch (const SqlError& error) {
        if (error.reason() != Reason::kAccessDenied) throw;
        if (options_.stale_only) {
          tracker_.Note(
              fmt::format("Every table counts as stale, because the account may not read "
                          "when each was analyzed; grant it {}.",
                          link_.traits().staleness_grant));
        }
      }
    }
    const auto found = staleness_.find(name.table);
    return found == staleness_.end() ? std::numeric_limits<double>::infinity() : found->second;
  }

  Attempt& attempt_;
  ServerLink& link_;
  Tracker& tracker_;
  const AnalyzeOptions& options_;
  std::unique_ptr<Connection> first_;
  // A server with no room is asked nothing that opens all tables at once, unless an option needs
  // it.
  bool opens_one_at_a_time_;
  Catalog catalog_;
  std::string database_;
  std::map<std::string, double> staleness_;  // The staleness of that database's tables.
  std::vector<AnalyzeTarget> chosen_;
  std::vector<TableResult> results_;
};

}  // namespace

std::unique_ptr<Job> MakeAnalyzeJob(Attempt& attempt, ServerLink& link) {
  return std::make_unique<AnalyzeJob>(attempt, link);
}

}  // namespace headroom
