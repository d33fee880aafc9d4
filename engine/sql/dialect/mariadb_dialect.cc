#include <algorithm>

#include "engine/sql/dialect/dialect.h"
#include "engine/sql/server.h"

namespace headroom {
namespace {

// Its performance_schema is off by default, and counts towards none of its figures.
Bytes Instruments(Connection& connection) {
  return connection.Integer("SELECT @@performance_schema") * 96 * kMiB;
}

// Returns the share of the rows, in percent, whose values fit `memory` in the server's per-column
// trees.
double SamplePercent(const Table& table, Bytes memory) {
  constexpr Bytes kTreeNode = 48;
  Bytes row_cost = 1;
  for (const Column& column : table.columns) {
    if (!column.large) row_cost += kTreeNode + column.max_bytes;
  }
  const double rows = std::max(1.0, static_cast<double>(table.estimated_rows));
  const double fitting = static_cast<double>(memory) / static_cast<double>(row_cost);
  // Below this many rows a histogram misleads. What does not fit then spills to disk.
  constexpr double kUsefulRows = 50'000;
  return std::clamp(100 * std::max(fitting, kUsefulRows) / rows, 0.0001, 100.0);
}

class MariadbDialect final : public Dialect {
 public:
  explicit MariadbDialect(const Topology& topology)
      : Dialect(
            {.quota_variable = "max_session_mem_used",
             .index_is_usable = "TRUE /*M!100600 AND IGNORED = 'NO' */",
             .nested_loop_setting = "join_cache_level = 0",
             .subquery_settings =
                 "max_recursive_iterations = 4294967295, optimizer_switch = 'subquery_cache=off'",
             .checks_query = "SELECT CONSTRAINT_SCHEMA, TABLE_NAME, LENGTH(CHECK_CLAUSE) FROM "
                             "information_schema.CHECK_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = {}",
             .copy_sorts_unless_ignoring = true,
             .locking = {.probe = "SET STATEMENT lock_wait_timeout = 0 FOR SELECT "
                                  "HIGH_PRIORITY 1 FROM {} LIMIT 0",
                         .can_lock_without_waiting = true,
                         .logging_keeps_locks = true,
                         .snapshot_knows_position = true},
             .binds_faster_than_it_loads = true,
             .sequences = true,
             .members_in_queries = true,
             .holds_empty_geometry = true,
             .respells_foreign_keys = true,
             .json_numbers = JsonNumbers::kText,
             .restore_settings = {"check_constraint_checks = 0"},
             .staleness_grant = "SELECT on mysql.innodb_table_stats",
             .topology = topology,
             .shared_check_names = false,
             .replaces_routines = true}) {}

  std::string_view name() const override { return "MariaDB"; }

  std::vector<std::string> SessionSettings() const override {
    return {"max_statement_time = 0", "idle_transaction_timeout = 0",
            "idle_readonly_transaction_timeout = 0", kLenientRowSize};
  }

  std::string WhyQuotaIsVoid(Connection& /*connection*/) const override { return ""; }

  Bytes BaselineMemory(Connection& connection) const override {
    return 100 * kMiB + Instruments(connection) + InnodbBuffers(connection, /*filled=*/false);
  }

  Bytes SettledMemory(Connection& connection) const override {
    return 52 * kMiB + Instruments(connection) + InnodbBuffers(connection, /*filled=*/true);
  }

  // Memory_used starts with caches that are reserved but untouched, so only its growth counts, and
  // those caches by their blocks in use. Of InnoDB's own memory, only the dictionary is shown.
  std::optional<MemoryUse> MemoryInUse(Connection& connection, Bytes baseline) const override {
    const Figures status =
        Figures::OfStatus(connection, {"Memory_used", "Memory_used_initial", "Key_blocks_used",
                                       "Aria_pagecache_blocks_used", "Innodb_mem_dictionary"});
    const Bytes growth = std::max<Bytes>(status["Memory_used"] - status["Memory_used_initial"], 0) +
                         status["Key_blocks_used"] * kKiB +
                         status["Aria_pagecache_blocks_used"] * 8 * kKiB +
                         status["Innodb_mem_dictionary"];
    return MemoryUse{baseline + growth, SettledMemory(connection) + growth};
  }

  Bytes PeakOfSessions(Connection& connection, const std::vector<int64_t>& ids) const override {
    return connection.Integer(fmt::format(
        "SELECT MAX(MAX_MEMORY_USED) FROM information_schema.PROCESSLIST WHERE ID IN ({})",
        fmt::join(ids, ",")));
  }

  // Sessions share the open tables, so a further one adds only those that it uses at the same time
  // as another. A bound of 16 tables stands for these.
  ServerCosts ReadCosts(Connection& connection) const override {
    ServerCosts costs = Dialect::ReadCosts(connection);
    costs.table_caches->first_session = connection.Integer("SELECT @@table_open_cache");
    costs.table_caches->per_session = 16;
    costs.table_caches->shared = true;
    return costs;
  }

  std::optional<int64_t> ReadHistoryLength(Connection& connection) const override {
    return connection.Integer("SHOW GLOBAL STATUS LIKE 'Innodb_history_list_length'");
  }

  std::optional<BinlogPosition> ReadBinlogPosition(Connection& connection) const override {
    const auto row = connection.FirstRow(BinlogStatusQuery());
    std::optional<BinlogPosition> own;
    if (row.size() >= 2)
      own = {row[0], row[1], connection.FirstRow("SELECT @@gtid_binlog_pos").at(0)};
    if (!traits().topology.has_source) return own;
    return WithSource(connection, own.value_or(BinlogPosition()),
                      connection.FirstRow("SELECT @@gtid_current_pos").at(0), "Master");
  }

  std::string ReadGtidHistory(Connection& connection) const override {
    return connection
        .FirstRow(
            "SELECT CONCAT_WS(',', NULLIF(@@gtid_binlog_pos, ''), NULLIF(@@gtid_slave_pos, ''))")
        .at(0);
  }

  void SetGtidHistory(Connection& connection, const std::string& gtid_set) const override {
    connection.Execute("SET GLOBAL gtid_slave_pos = " + QuoteString(gtid_set));
  }

  std::string StartReplication(const SourcePosition& from, bool by_gtid) const override {
    return fmt::format("CHANGE MASTER TO {}; START SLAVE",
                       SourceOptions(from, "MASTER", by_gtid ? "MASTER_USE_GTID = slave_pos" : ""));
  }

  std::optional<BinlogPosition> ReadSnapshotPosition(Connection& connection) const override {
    if (!traits().locking.snapshot_knows_position) return std::nullopt;
    const std::string file = connection.FirstRow("SHOW STATUS LIKE 'Binlog_snapshot_file'").at(1);
    if (file.empty()) return std::nullopt;
    const int64_t position = connection.Integer("SHOW STATUS LIKE 'Binlog_snapshot_position'");
    const std::string gtid_query =
        fmt::format("SELECT BINLOG_GTID_POS({}, {})", QuoteString(file), position);
    return BinlogPosition{file, std::to_string(position), connection.FirstRow(gtid_query).at(0)};
  }

  std::string ReplicaStatusQuery(Connection& /*connection*/) const override {
    return "SHOW ALL SLAVES STATUS";
  }

  bool AnalyzeNeedsColumns(Connection& connection, const AnalyzeRequest& request) const override {
    return request.histograms ||
           connection.Integer("SELECT @@use_stat_tables IN ('COMPLEMENTARY', 'PREFERABLY')") == 1;
  }

  // The bounds are set even without histograms, since `use_stat_tables` may ask for them anyway.
  AnalyzeSteps PlanAnalyze(Connection& /*connection*/, const Table& table,
                           const AnalyzeRequest& request) const override {
    const Bytes memory = request.memory;
    const double percent = SamplePercent(table, memory / 2);
    const Bytes tree = memory / 2 / std::max<Bytes>(1, std::ssize(table.columns));
    AnalyzeSteps steps{.settings = {fmt::format("analyze_sample_percentage = {:.4f}", percent),
                                    fmt::format("max_heap_table_size = {}",
                                                std::max(tree / kKiB * kKiB, 16 * kKiB))},
                       .statements = {traits().topology.AnalyzeStatement() + table.name.Quoted()}};
    const std::vector<std::string> columns = HistogramColumns(table);
    if (!request.histograms || columns.empty()) return steps;
    steps.cost = memory;
    steps.statements[0] +=
        fmt::format(" PERSISTENT FOR COLUMNS ({}) INDEXES ()", QuoteNames(columns));
    steps.detail = fmt::format("histograms on {} from {:.3g}% of the rows",
                               Count(std::ssize(columns), "column"), percent);
    return steps;
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeMariadbDialect(Connection& connection) {
  return std::make_unique<MariadbDialect>(ReadTopology(connection));
}

}  // namespace headroom
