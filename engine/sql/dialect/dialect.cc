#include "engine/sql/dialect/dialect.h"

#include <algorithm>
#include <cstdlib>

#include "engine/sql/server.h"

namespace headroom {

// The share by which the row count has drifted; a table that was only updated comes after those.
std::map<std::string, double> Dialect::ReadStaleness(Connection& connection,
                                                     const std::string& database) const {
  struct Statistics {
    int64_t rows = 0;
    int64_t time = 0;
  };
  std::map<std::string, Statistics, std::less<>> stored;
  connection.Query(
      "SELECT table_name, n_rows, UNIX_TIMESTAMP(last_update) FROM mysql.innodb_table_stats WHERE "
      "database_name = " +
          QuoteString(database),
      [&](const Row& row) {
        // A partition is listed as `table#p#partition`.
        Statistics& table = stored[std::string(row[0].substr(0, ToLower(row[0]).find("#p#")))];
        table = {table.rows + row.Integer(1), std::max(table.time, row.Integer(2))};
      });

  std::map<std::string, double> staleness;
  connection.Query(
      "SELECT TABLE_NAME, TABLE_ROWS, UNIX_TIMESTAMP(UPDATE_TIME) FROM information_schema.TABLES "
      "WHERE TABLE_SCHEMA = " +
          QuoteString(database),
      [&](const Row& row) {
        const auto found = stored.find(row[0]);
        if (found == stored.end()) return;
        const auto [rows, time] = found->second;
        const double drift = static_cast<double>(std::abs(row.Integer(1) - rows)) /
                             static_cast<double>(std::max<int64_t>(rows, 1));
        staleness[found->first] = std::max(drift, row.Integer(2) > time ? 1e-9 : 0.0);
      });
  return staleness;
}

// Without gap locks, workers that reset neighbouring checkpoints cannot deadlock. A server that
// logs statements refuses writes at this level.
void Dialect::PrepareToLoad(Connection& connection) const {
  if (connection.Integer("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'") == 0) {
    connection.Execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  }
}

// In a Galera cluster, every node's writes wait for the end of DDL.
std::optional<IndexSorting> Dialect::ReadSorting(Connection& connection) const {
  if (traits().topology.galera) return std::nullopt;
  const Figures variables =
      Figures::OfVariables(connection, {"innodb_ddl_buffer_size", "innodb_sort_buffer_size"});
  const bool in_memory = connection.Integer(
                             "SELECT COALESCE(NULLIF(@@innodb_tmpdir, ''), @@tmpdir) REGEXP "
                             "'(^|:)/(dev/shm|run)(/|:|$)'") == 1;
  return IndexSorting{
      std::max(variables["innodb_ddl_buffer_size"], variables["innodb_sort_buffer_size"]),
      !variables.Has("innodb_ddl_buffer_size"), in_memory};
}

// MySQL gives each session one instance of its cache of open tables.
ServerCosts Dialect::ReadCosts(Connection& connection) const {
  const Figures variables =
      Figures::OfVariables(connection, {"table_open_cache", "table_open_cache_instances",
                                        "table_definition_cache", "log_bin", "innodb_ft_cache_size",
                                        "innodb_ft_total_cache_size", "innodb_buffer_pool_size"});
  const int64_t instance =
      variables["table_open_cache"] / std::max<int64_t>(variables["table_open_cache_instances"], 1);
  ServerCosts costs = traits().costs;
  costs.table_caches = {
      .definitions = std::max(variables["table_definition_cache"], variables["table_open_cache"]),
      .first_session = std::max<int64_t>(instance, 1),
      .per_session = std::max<int64_t>(instance, 1),
      .fulltext_per_table = variables["innodb_ft_cache_size"],
      .fulltext_total = variables["innodb_ft_total_cache_size"]};
  costs.logs_rows = variables["log_bin"] == 1;
  costs.buffer_pool = variables["innodb_buffer_pool_size"];
  return costs;
}

// The pool's bookkeeping takes a twentieth of it from the start, and as much again in time.
Bytes Dialect::InnodbBuffers(Connection& connection, bool filled) {
  const Bytes pool = connection.Integer("SELECT @@innodb_buffer_pool_size");
  const Bytes log = connection.Integer("SELECT @@innodb_log_buffer_size");
  if (!filled) return log + pool / 10 * 11;
  const Figures status = Figures::OfStatus(
      connection,
      {"Innodb_buffer_pool_pages_total", "Innodb_buffer_pool_pages_free", "Innodb_page_size"});
  return log + pool / 20 +
         (status["Innodb_buffer_pool_pages_total"] - status["Innodb_buffer_pool_pages_free"]) *
             status["Innodb_page_size"];
}

void Dialect::LookForSource(Connection& connection) {
  const std::string query = ReplicaStatusQuery(connection);
  Topology& topology = traits_.topology;
  try {
    topology.has_source = !query.empty() && !connection.FirstRow(query).empty();
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied && error.reason() != Reason::kSqlFailed) throw;
  }
  if (topology.has_source && !topology.logs_replicated)
    traits_.locking.snapshot_knows_position = false;
}

BinlogPosition Dialect::WithSource(Connection& connection, BinlogPosition own, std::string gtid_set,
                                   std::string_view word) const {
  const auto column = [&](const std::string& name) {
    const auto values = connection.ColumnNamed(ReplicaStatusQuery(connection), name);
    return values.size() == 1 ? values[0].value_or("") : "";  // Several sources have only GTIDs.
  };
  const bool applies =
      column(word == "Source" ? "Replica_SQL_Running" : "Slave_SQL_Running") == "Yes";
  if (applies && !traits().topology.logs_replicated) own = {};
  own.gtid_set = std::move(gtid_set);
  const SourcePosition source{
      column(fmt::format("{}_Host", word)), column(fmt::format("{}_Port", word)),
      column(fmt::format("Relay_{}_Log_File", word)), column(fmt::format("Exec_{}_Log_Pos", word))};
  if (!source.host.empty()) own.source = source;
  return own;
}

std::string Dialect::SourceOptions(const SourcePosition& from, std::string_view word,
                                   std::string_view by_gtid) {
  const std::string start =
      by_gtid.empty() ? fmt::format("{0}_LOG_FILE = {1}, {0}_LOG_POS = {2}", word,
                                    QuoteString(from.file), ParseInteger(from.position).value_or(0))
                      : std::string(by_gtid);
  return fmt::format(
      "{0}_HOST = {1}, {0}_PORT = {2}, {0}_USER = '<user>', {0}_PASSWORD = '<password>', {3}", word,
      QuoteString(from.host.empty() ? "<host>" : from.host), ParseInteger(from.port).value_or(3306),
      start);
}

// Naming a partition of a system-versioned table would also return its history.
void Dialect::ChooseKeys(Connection& connection, std::span<Table> tables,
                         const std::string& /*condition*/) const {
  for (Table& table : tables) {
    if (!table.partitioned || !table.key.empty() || table.keeps_history) continue;
    connection.Query(
        fmt::format(
            "SELECT TABLE_SCHEMA, TABLE_NAME, IFNULL(SUBPARTITION_NAME, PARTITION_NAME) FROM "
            "information_schema.PARTITIONS WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
            QuoteString(table.name.database), QuoteString(table.name.table)),
        [&](const Row& row) {
          if (row[0] == table.name.database && row[1] == table.name.table && !row.IsNull(2)) {
            table.partitions.emplace_back(row[2]);
          }
        });
    std::ranges::sort(table.partitions);
  }
}

std::string Dialect::ReadLastValue(Connection& connection, const TableName& sequence) const {
  return connection
      .FirstRow(
          "SELECT IF(next_not_cached_value = start_value, NULL, CAST(next_not_cached_value AS "
          "DECIMAL(30)) - increment) FROM " +
          sequence.Quoted())
      .at(0);
}

void Dialect::AdvanceSequence(Connection& connection, const TableName& sequence,
                              const std::string& last_value) const {
  connection.Execute(fmt::format("DO SETVAL({}, {})", sequence.Quoted(), last_value));
}

Bytes Dialect::AnalyzeMemory(const Plan& plan) const {
  return std::min(plan.session_quota, 256 * kMiB);
}

// TiDB can be configured to give any version.
std::unique_ptr<Dialect> DialectFor(Connection& connection, const Endpoint& endpoint,
                                    std::string_view version) {
  if (auto tidb = MakeTidbDialect(connection, endpoint)) return tidb;
  return Contains(ToLower(version), "mariadb") ? MakeMariadbDialect(connection)
                                               : MakeMysqlDialect(connection);
}

std::vector<std::string> HistogramColumns(const Table& table) {
  std::vector<std::string> names;
  for (const Column& column : table.columns) {
    if (!column.large && !column.unique) names.push_back(column.name);
  }
  return names;
}

}  // namespace headroom
