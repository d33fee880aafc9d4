#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/grants.h"
#include "engine/sql/client/variables.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {
namespace {

bool IsInstrumented(Connection& connection) {
  return connection.Integer("SELECT @@performance_schema") == 1;
}

// The server sizes its instruments by its caches, in three steps that the number of digests shows.
Bytes SettledInstruments(Connection& connection) {
  constexpr int64_t kUsualDigests = 10'000;
  if (!IsInstrumented(connection)) return 0;
  const int64_t digests = connection.Integer("SELECT @@performance_schema_digests_size");
  return 224 * kMiB - std::max<int64_t>(kUsualDigests - digests, 0) * 11 * kKiB;
}

std::string WithoutNewlines(std::string text) {
  std::erase(text, '\n');
  return text;
}

std::vector<std::string> RestoreSettings(const Topology& topology) {
  if (topology.generates_needed_keys) return {};
  return {"sql_generate_invisible_primary_key = 0"};
}

using Version = std::array<int, 3>;

class MysqlDialect final : public Dialect {
 public:
  MysqlDialect(const Version& version, Locking locking, Topology topology)
      : Dialect({.quota_variable = "connection_memory_limit",
                 .index_is_usable = "TRUE /*!80000 AND IS_VISIBLE = 'YES' */",
                 .nested_loop_setting = "optimizer_switch = 'block_nested_loop=off'",
                 .subquery_settings =
                     version < Version{8, 0, 3} ? "" : "cte_max_recursion_depth = 4294967295",
                 .checks_query =
                     "SELECT t.TABLE_SCHEMA, t.TABLE_NAME, LENGTH(c.CHECK_CLAUSE) FROM "
                     "information_schema.TABLE_CONSTRAINTS t JOIN "
                     "information_schema.CHECK_CONSTRAINTS c ON c.CONSTRAINT_SCHEMA = {0} AND "
                     "c.CONSTRAINT_NAME = t.CONSTRAINT_NAME WHERE t.CONSTRAINT_TYPE = 'CHECK' AND "
                     "t.TABLE_SCHEMA = {0}",
                 .locking = std::move(locking),
                 .json_storage_size = version >= Version{5, 7, 22},
                 .restore_settings = RestoreSettings(topology),
                 .routines_grant = version < Version{8, 0, 0}    ? "SELECT on mysql.proc"
                                   : version < Version{8, 0, 20} ? "SELECT on *.*"
                                                                 : "SHOW_ROUTINE on *.*",
                 .memory_fix =
                     "grant it SELECT on performance_schema.memory_summary_global_by_event_name",
                 .staleness_grant = "SELECT on mysql.innodb_table_stats",
                 .topology = std::move(topology),
                 .analyze_stalls_behind_queries = version < Version{8, 0, 24},
                 .references_need_grant = true,
                 .any_definer_is_trusted = true}),
        version_(version) {}

  std::string_view name() const override { return kMysql; }

  std::vector<std::string> SessionSettings() const override {
    // Cached table statistics may be a day old. From 8.4 on, a foreign key needs a unique parent
    // by default, which older dumps may lack.
    return {"max_execution_time = 0", "information_schema_stats_expiry = 0",
            "show_gipk_in_create_table_and_information_schema = 1", kLenientRowSize,
            "restrict_fk_on_non_standard_key = 0"};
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
    return 60 * kMiB + SettledInstruments(connection) + InnodbBuffers(connection, /*filled=*/true) -
           std::max<Bytes>(unwritten, 0) + std::min(pool / 14, 128 * kMiB);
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

  // An account sees the groups only if it has RESOURCE_GROUP_USER or RESOURCE_GROUP_ADMIN.
  bool LogMaySpinOnEveryProcessor(Connection& connection) const override {
    return ReadVariable(connection, "innodb_log_writer_threads") == "1" &&
           connection.Integer(
               "SELECT VCPU_IDS IN ('0-0', '0-1') FROM information_schema.RESOURCE_GROUPS WHERE "
               "RESOURCE_GROUP_NAME = 'USR_default'") == 1;
  }

  std::optional<int64_t> ReadHistoryLength(Connection& connection) const override {
    return connection.Integer(
        "SELECT `COUNT` FROM information_schema.INNODB_METRICS WHERE NAME = "
        "'trx_rseg_history_len'");
  }

  std::string BinlogStatusQuery() const override {
    return version_ >= Version{8, 2, 0} ? "SHOW BINARY LOG STATUS" : Dialect::BinlogStatusQuery();
  }

  std::optional<BinlogPosition> ReadBinlogPosition(Connection& connection) const override {
    const auto row = connection.FirstRow(BinlogStatusQuery());
    std::optional<BinlogPosition> own;
    if (row.size() >= 5) {
      own = {row[0], row[1], WithoutNewlines(row[4])};
      own->server_uuid = connection.FirstRow("SELECT @@server_uuid").at(0);
    }
    if (!traits().topology.has_source) return own;
    return WithSource(connection, own.value_or(BinlogPosition()), ReadGtidHistory(connection),
                      version_ >= Version{8, 0, 22} ? "Source" : "Master");
  }

  std::string ReadGtidHistory(Connection& connection) const override {
    return WithoutNewlines(connection.FirstRow("SELECT @@GLOBAL.gtid_executed").at(0));
  }

  void SetGtidHistory(Connection& connection, const std::string& gtid_set) const override {
    connection.Execute("SET GLOBAL gtid_purged = " + QuoteString(gtid_set));
  }

  std::string StartReplication(const SourcePosition& from, bool by_gtid) const override {
    if (version_ < Version{8, 0, 23}) {
      return fmt::format("CHANGE MASTER TO {}; START SLAVE",
                         SourceOptions(from, "MASTER", by_gtid ? "MASTER_AUTO_POSITION = 1" : ""));
    }
    return fmt::format("CHANGE REPLICATION SOURCE TO {}; START REPLICA",
                       SourceOptions(from, "SOURCE", by_gtid ? "SOURCE_AUTO_POSITION = 1" : ""));
  }

  bool AnalyzeNeedsColumns(Connection& /*connection*/,
                           const AnalyzeRequest& request) const override {
    return request.histograms;
  }

  std::string ReplicaStatusQuery(Connection& /*connection*/) const override {
    return version_ >= Version{8, 0, 22} ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS";
  }

  AnalyzeSteps PlanAnalyze(Connection& /*connection*/, const Table& table,
                           const AnalyzeRequest& request) const override {
    if (request.histograms && version_ < Version{8, 0, 0}) {
      throw Error(Reason::kUnsupportedServer,
                  "MySQL has histograms only from 8.0 on; leave out histograms (--histograms)");
    }
    const std::string analyze = traits().topology.AnalyzeStatement() + table.name.Quoted();
    AnalyzeSteps steps{.statements = {analyze}};
    const std::vector<std::string> columns = HistogramColumns(table);
    if (!request.histograms || columns.empty()) return steps;
    // Past this size the server samples. Its other structures take about as much again.
    const Bytes sample = std::max<Bytes>(request.memory / 2, 1'000'000);
    steps.cost = request.memory;
    steps.settings = {fmt::format("histogram_generation_max_mem_size = {}", sample)};
    steps.statements.push_back(
        fmt::format("{} UPDATE HISTOGRAM ON {}", analyze, QuoteNames(columns)));
    steps.detail = fmt::format("histograms on {} from a sample of at most {}",
                               Count(std::ssize(columns), "column"), FormatSize(sample));
    return steps;
  }

 private:
  Version version_;
};

}  // namespace

std::unique_ptr<Dialect> MakeMysqlDialect(Connection& connection) {
  constexpr unsigned kQueryTimeout = 3024;
  Locking locking{.probe = "SELECT /*+ MAX_EXECUTION_TIME(100) */ 1 FROM {} LIMIT 0",
                  .probe_error = kQueryTimeout};
  Version version{};
  RE2::PartialMatch(connection.FirstRow("SELECT VERSION()").at(0), R"(^(\d+)\.(\d+)\.(\d+))",
                    version.data(), &version[1], &version[2]);
  if (version >= Version{8, 0, 22}) {
    locking.hold_unopened = "SHOW INDEX FROM {} WHERE FALSE";
    locking.open_cheap_tables = "SELECT 1 FROM information_schema.SCHEMATA WHERE FALSE";
    locking.block_ddl = "LOCK INSTANCE FOR BACKUP";
    locking.unblock_ddl = "UNLOCK INSTANCE";
  }
  return std::make_unique<MysqlDialect>(version, std::move(locking), ReadTopology(connection));
}

}  // namespace headroom
