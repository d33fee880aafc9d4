#include "engine/sql/dialect/topology.h"

#include "engine/sql/client/variables.h"

namespace headroom {

Topology ReadTopology(Connection& connection) {
  const auto value_of = [&](const char* name) {
    return ReadVariable(connection, name).value_or("");
  };
  const auto is_on = [&](const char* name) { return IsOn(value_of(name)); };
  const bool logs = is_on("log_bin");
  // MariaDB has several ways to be read-only.
  const std::string read_only = value_of("read_only");
  Topology topology{
      .logs = logs,
      .logs_replicated = logs && (is_on("log_slave_updates") || is_on("log_replica_updates")),
      .read_only = read_only != "OFF" && read_only != "0",
      .shares_storage = is_on("innodb_read_only"),
      .galera = is_on("wsrep_on"),
      .group_replication = !value_of("group_replication_group_name").empty(),
      .distrusts_programs = logs && !is_on("log_bin_trust_function_creators")};
  topology.unique_key_suffices = !is_on("sql_require_primary_key");
  if (!topology.unique_key_suffices) topology.needs_primary_key = "sql_require_primary_key";
  if (is_on("innodb_force_primary_key")) topology.needs_primary_key = "innodb_force_primary_key";
  if (value_of("pxc_strict_mode") == "ENFORCING") topology.needs_primary_key = "pxc_strict_mode";
  if (topology.group_replication) topology.needs_innodb = "Group Replication";
  if (topology.needs_primary_key.empty()) topology.needs_primary_key = topology.needs_innodb;
  topology.generates_needed_keys =
      is_on("sql_generate_invisible_primary_key") && !topology.needs_primary_key.empty();
  if (topology.generates_needed_keys) topology.needs_primary_key.clear();
  if (topology.galera && !is_on("wsrep_replicate_myisam") &&
      !Contains(value_of("wsrep_mode"), "REPLICATE_MYISAM"))
    topology.needs_innodb = "Galera";
  return topology;
}

}  // namespace headroom
