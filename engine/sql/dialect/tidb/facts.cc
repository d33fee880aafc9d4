#include "engine/sql/dialect/tidb/facts.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "engine/sql/client/variables.h"

namespace headroom::tidb {
namespace {

// The result is empty if the server does not know the statement, or refuses it.
std::optional<int64_t> TryInteger(Connection& connection, const std::string& query) {
  try {
    return connection.Integer(query);
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    return std::nullopt;
  }
}

void ReadConfiguration(const std::string& text, Facts& facts) {
  using Path = nlohmann::json::json_pointer;
  const auto config = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!config.is_object()) return;
  facts.status_port = config.value(Path("/status/status-port"), facts.status_port);
  facts.entry_limit = config.value(Path("/performance/txn-entry-size-limit"), facts.entry_limit);
  facts.global_kill = config.value("enable-global-kill", facts.global_kill);
  facts.quota_only_logs = config.value("oom-action", "") == "log";
}

}  // namespace

bool Facts::Is(const std::string& variable, std::string_view value) const {
  const auto found = variables.find(variable);
  return found != variables.end() && EqualsIgnoringCase(found->second, value);
}

std::optional<Facts> Probe(Connection& connection) {
  if (!ReadVariable(connection, "tidb_snapshot")) return std::nullopt;
  Facts facts;
  connection.Query(R"(SHOW VARIABLES LIKE 'tidb\_%')",
                   [&](const Row& row) { facts.variables.emplace(row[0], row[1]); });

  RE2::PartialMatch(connection.FirstRow("SELECT tidb_version()").at(0), R"(Release Version: (\S+))",
                    &facts.release);
  facts.global_kill = facts.Has("tidb_mem_oom_action");  // Both came with v6.1.
  ReadConfiguration(facts.variables["tidb_config"], facts);
  for (const char* table : {"CLUSTER_MEMORY_USAGE", "MEMORY_USAGE"}) {
    const auto guard = TryInteger(
        connection, fmt::format("SELECT MIN(MEMORY_LIMIT) FROM information_schema.{}", table));
    if (!guard) continue;
    facts.memory_table = table;
    if (*guard > 0) facts.guard = guard;
    break;
  }
  // With no-op functions on, an old build would grant every lock to everyone.
  connection.Execute("SET SESSION tidb_enable_noop_functions = OFF");
  facts.named_locks = TryInteger(connection, "SELECT RELEASE_LOCK('headroom')").has_value();
  return facts;
}

}  // namespace headroom::tidb
