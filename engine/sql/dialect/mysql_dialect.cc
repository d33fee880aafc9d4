#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/grants.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {
namespace {

bool IsInstrumented(Connection& connection) {
  return connection.Integer("SELECT @@performance_schema") == 1;
}

class MysqlDialect final : public Dialect {
 public:
  explicit MysqlDialect(Locking locking)
      : Dialect({.quota_variable = "connection_memory_limit",
                 .index_is_usable = "TRUE /*!80000 AND IS_VISIBLE = 'YES' */",
                 .nested_loop_setting = "optimizer_switch = 'block_nested_loop=off'",
                 .checks_query =
                     "SELECT t.TABLE_SCHEMA, t.TABLE_NAME, LENGTH(c.CHECK_CLAUSE) FROM "
                     "information_schema.TABLE_CONSTRAINTS t JOIN "
                     "information_schema.CHECK_CONSTRAINTS c ON c.CONSTRAINT_SCHEMA = {0} AND "
                     "c.CONSTRAINT_NAME = t.CONSTRAINT_NAME WHERE t.CONSTRAINT_TYPE = 'CHECK' AND "
                     "t.TABLE_SCHEMA = {0}",
                 .locking = std::move(locking),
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

  // More than half of the fixed part is performance_schema's.
  Bytes BaselineMemory(Connection& connection) const override {
    return (IsInstrumented(connection) ? 400 * kMiB : 200 * kMiB) +
           InnodbBuffers(connection, /*filled=*/false);
  }

  // Its log buffer takes memory only as it is written to. The first gigabytes of its pool need more
  // bookkeeping than the rest.
  Bytes SettledMemory(Connection& connection) const override {
    const Bytes unwritten = connection.Integer("SELECT @@innodb_log_buffer_size") -
                            connection.Integer("SHOW GLOBAL STATUS LIKE 'Innodb_os_log_written'");
    const Bytes pool = connection.Integer("SELECT @@innodb_buffer_pool_size");
    return (IsInstrumented(connection) ? 284 * kMiB : 60 * kMiB) +
           InnodbBuffers(connection, /*filled=*/true) - std::max<Bytes>(unwritten, 0) +
           std::min(pool / 14, 128 * kMiB);
  }

  // Only what has been allocated beyond an idle server's counts, since the buffers are reserved
  // long before they are used. The allocator adds a quarter to it.
  std::optional<MemoryUse> MemoryInUse(Connection& connection, Bytes baseline) const override {
    constexpr Bytes kIdle = 64 * kMiB;
    const Bytes allocated = connection.Integer(
        "SELECT SUM(CURRENT_NUMBER_OF_BYTES_USED) - (@@innodb_buffer_pool_size >> 6) FROM "
        "performance_schema.memory_summary_global_by_event_name WHERE EVENT_NAME NOT LIKE "
        "'memory/performance_schema/%' AND EVENT_NAME NOT IN ('memory/innodb/buf_buf_pool', "
        "'memory/innodb/log_buffer_memory') AND @@performance_schema");
    if (allocated == 0) return std::nullopt;
    const Bytes growth = std::max<Bytes>(allocated - kIdle, 0);
    return MemoryUse{baseline + growth + growth / 4, SettledMemory(connection) + growth};
  }

  Bytes PeakOfSessions(Connection& connection, const std::vector<int64_t>& ids) const override {
    return connection.Integer(
        fmt::format("SELECT MAX(0 /*!80031 + MAX_TOTAL_MEMORY */) FROM performance_schema.threads "
                    "WHERE PROCESSLIST_ID IN ({})",
                    fmt::join(ids, ",")));
  }

  std::optional<int64_t> ReadHistoryLength(Connection& connection) const override {
    return connection.Integer(
        "SELECT `COUNT` FROM information_schema.INNODB_METRICS WHERE NAME = "
        "'trx_rseg_history_len'");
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

  bool AnalyzeNeedsColumns(Connection& /*connection*/,
                           const AnalyzeRequest& request) const override {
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

std::unique_ptr<Dialect> MakeMysqlDialect(Connection& connection) {
  constexpr unsigned kQueryTimeout = 3024;
  Locking locking{.probe = "SELECT /*+ MAX_EXECUTION_TIME(100) */ 1 FROM {} LIMIT 0",
                  .probe_error = kQueryTimeout};
  std::array<int, 3> version{};
  RE2::PartialMatch(connection.FirstRow("SELECT VERSION()").at(0), R"(^(\d+)\.(\d+)\.(\d+))",
                    version.data(), &version[1], &version[2]);
  if (version >= std::array{8, 0, 22}) {
    locking.hold_unopened = "SHOW INDEX FROM {} WHERE FALSE";
    locking.block_ddl = "LOCK INSTANCE FOR BACKUP";
    locking.unblock_ddl = "UNLOCK INSTANCE";
  }
  return std::make_unique<MysqlDialect>(std::move(locking));
}

}  // namespace headroom
