#include "engine/sql/dialect/tidb/sample.h"

#include <algorithm>

namespace headroom::tidb {
namespace {

constexpr int64_t kDefaultSample = 110'000;
constexpr int64_t kLargestSample = 100'000;  // Some builds refuse more.

bool DefaultRateFits(const Population& population, int64_t fitting) {
  return population.stored_rows.value_or(0) * 2 >= population.size.rows &&
         fitting >= 2 * kDefaultSample;
}

}  // namespace

// A value's bytes are held many times over in the build. Each further Region sends a whole sample
// too, and auto-analyze asks 15 at once.
Bytes SampleRowCost(int64_t columns, TableSize size) {
  constexpr Bytes kRegion = 96 * kMiB;
  const Bytes width = size.bytes / std::max<int64_t>(size.rows, 1);
  const int64_t regions =
      std::clamp<int64_t>((size.bytes + 8 * columns * size.rows) / kRegion, 1, 15);
  return 350 * std::max<int64_t>(columns, 1) + 12 * width + (regions - 1) * (32 * columns + width);
}

AnalyzeSteps PlanSample(const Facts& facts, const TableName& table, const Population& population,
                        const AnalyzeRequest& request) {
  const int64_t rows = population.size.rows;
  const Bytes row_cost = SampleRowCost(population.columns, population.size);
  const int64_t fitting = request.memory / row_cost;
  const bool lists_columns = !population.only_columns.empty();
  if (request.coming && ((rows <= fitting && !lists_columns) || rows < kLeastAutoAnalyzed))
    return {};

  AnalyzeSteps steps{.statements = {"ANALYZE TABLE " + table.Quoted()}};
  std::string options;
  // Otherwise a table that nobody has queried yet gets statistics on its indexed columns only.
  if (facts.Is("tidb_analyze_column_options", "PREDICATE") && !population.has_column_choice) {
    options = " ALL COLUMNS";
  }
  if (lists_columns) options = " COLUMNS " + QuoteNames(population.only_columns);
  if (rows <= fitting) {
    steps.cost = rows * row_cost;
    steps.detail = fmt::format("a sample of up to all {}", Count(rows, "row"));
  } else if (!request.coming && DefaultRateFits(population, fitting)) {
    steps.cost = 2 * kDefaultSample * row_cost;
    steps.detail = fmt::format("the server's default sample of {}", Count(rows, "row"));
  } else {
    const int64_t sample =
        std::clamp(fitting / 100 * 100, std::min(kLeastUsefulSample, rows), kLargestSample);
    steps.cost = sample * row_cost;
    steps.detail = fmt::format("a sample of {} of {}", sample, Count(rows, "row"));
    options += fmt::format(" WITH {} SAMPLES", sample);
  }
  if (lists_columns) steps.detail += ", without the large columns";
  steps.statements[0] += options;
  if (options.empty()) return steps;
  steps.lasting =
      facts.Is("tidb_persist_analyze_options", "ON")
          ? fmt::format("{} keeps the ANALYZE option{}, which auto-analyze uses too.",
                        table.Display(), Abbreviate(options, 200))
          : "The server does not store ANALYZE options, so nothing bounds its auto-analyze; turn "
            "tidb_persist_analyze_options on.";
  return steps;
}

}  // namespace headroom::tidb
