#include <algorithm>

#include "engine/sizing/quantity.h"
#include "engine/sql/dialect.h"
#include "engine/sql/grants.h"

namespace headroom {
namespace {

class MysqlDialect final : public Dialect {
 public:
  MysqlDialect()
      : Dialect({.quota_variable = "connection_memory_limit",
                 .index_is_usable = "TRUE /*!80000 AND IS_VISIBLE = 'YES' */",
                 .nested_loop_setting = "optimizer_switch = 'block_nested_loop=off'",
                 .memory_fix =
                     "grant it SELECT on performance_schema.memory_summary_global_by_event_name",
                 .staleness_grant = "SELECT on mysql.innodb_table_stats"}) {}

  std::string_view name() const override { return "MySQL"; }

  std::vector<std::string> SessionSettings() const override {
    // Cached table statistics may be a day old.
    return {"max_execution_time = 0", "information_schema_stats_expiry = 0",
            "show_gipk_in_create_table_and_information_schema = 1"};
  }

  std::string WhyQuotaIsVoid(Connection& connection) const override {
    const Grants grants(connection);
    const bool exempt = grants.Has("SUPER") || grants.Has("CONNECTION_ADMIN");
    return exempt ? "The account is exempt from connection_memory_limit; use one without SUPER and "
                    "CONNECTION_ADMIN."
                  : "";
  }

  Bytes BaselineMemory(Connection& connection) const override {
    // More than half of the fixed part is performance_schema's.
    const Bytes fixed =
        connection.Integer("SELECT @@performance_schema") == 1 ? 400 * kMiB : 200 * kMiB;
    return fixed + connection.Integer("SELECT @@innodb_buffer_pool_size") / 10 * 11 +
           connection.Integer("SELECT @@innodb_log_buffer_size");
  }

  // The instrumented total can be far below the real size, which would hide what sessions take.
  std::optional<Bytes> MemoryInUse(Connection& connection, Bytes baseline) const override {
    const Bytes total = connection.Integer(
        "SELECT SUM(CURRENT_NUMBER_OF_BYTES_USED) FROM "
        "performance_schema.memory_summary_global_by_event_name");
    const Bytes sessions = connection.Integer(
        "SELECT SUM(GREATEST(CURRENT_NUMBER_OF_BYTES_USED, 0)) FROM "
        "performance_schema.memory_summary_global_by_event_name WHERE EVENT_NAME LIKE "
        "'memory/sql/%' OR EVENT_NAME LIKE 'memory/temptable/%' OR EVENT_NAME LIKE "
        "'memory/memory/%'");
    return std::max(total, baseline + sessions);
  }

  std::optional<BinlogPosition> ReadBinlogPosition(Connection& connection) const override {
    const auto row = connection.FirstRow(connection.Integer("SELECT 0 /*!80200 + 1 */") == 1
                                             ? "SHOW BINARY LOG STATUS"
                                             : "SHOW MASTER STATUS");
    if (row.size() < 5) return std::nullopt;
    BinlogPosition position{row[0], row[1], row[4]};
    std::erase(position.gtid_set, '\n');
    return position;
  }

  bool AnalyzeNeedsColumns(const AnalyzeRequest& request) const override {
    return request.histograms;
  }

  std::string ReplicaStatusQuery(Connection& connection) const override {
    return connection.Integer("SELECT 0 /*!80022 + 1 */") == 1 ? "SHOW REPLICA STATUS"
                                                               : "SHOW SLAVE STATUS";
  }

  AnalyzeSteps PlanAnalyze(Connection& /*connection*/, const Table& table,
                           const AnalyzeRequest& request) const override {
    AnalyzeSteps steps{.statements = {"ANALYZE TABLE " + table.name.Quoted()}};
    const std::vector<std::string> columns = HistogramColumns(table);
    if (!request.histograms || columns.empty()) return steps;
    // Past this size the server samples. Its other structures take about as much again.
    const Bytes sample = std::max<Bytes>(request.memory / 2, 1'000'000);
    steps.cost = request.memory;
    steps.settings = {fmt::format("histogram_generation_max_mem_size = {}", sample)};
    steps.statements.push_back(fmt::format("ANALYZE TABLE {} UPDATE HISTOGRAM ON {}",
                                           table.name.Quoted(), QuoteNames(columns)));
    steps.detail = fmt::format("histograms on {} from a sample of at most {}",
                               Count(std::ssize(columns), "column"), FormatSize(sample));
    return steps;
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeMysqlDialect() { return std::make_unique<MysqlDialect>(); }

}  // namespace headroom
