#include "engine/sql/dialect/topology.h"

#include <map>

namespace headroom {

Topology ReadTopology(Connection& connection) {
  std::map<std::string, std::string> variables;
  connection.Query(
      "SHOW VARIABLES WHERE Variable_name IN ('log_bin', 'log_slave_updates', "
      "'log_replica_updates', "
      "'read_only', 'innodb_read_only', 'wsrep_on', 'wsrep_mode', 'wsrep_replicate_myisam', "
      "'pxc_strict_mode', "
      "'group_replication_group_name', 'log_bin_trust_function_creators', "
      "'sql_require_primary_key', 'innodb_force_primary_key', "
      "'sql_generate_invisible_primary_key')",
      [&](const Row& row) { variables[std::string(row[0])] = row[1]; });
  const auto is_on = [&](const char* name) { return variables[name] == "ON"; };
  Topology topology{
      .logs = is_on("log_bin"),
      .logs_replicated =
          is_on("log_bin") && (is_on("log_slave_updates") || is_on("log_replica_updates")),
      .read_only = variables["read_only"] != "OFF",
      .shares_storage = is_on("innodb_read_only"),
      .galera = is_on("wsrep_on"),
      .group_replication = !variables["group_replication_group_name"].empty(),
      .distrusts_programs = is_on("log_bin") && !is_on("log_bin_trust_function_creators")};
  for (const char* name : {"sql_require_primary_key", "innodb_force_primary_key"}) {
    if (is_on(name)) topology.needs_primary_key = name;
  }
  if (variables["pxc_strict_mode"] == "ENFORCING") topology.needs_primary_key = "pxc_strict_mode";
  if (topology.group_replication) topology.needs_innodb = "Group Replication";
  if (topology.needs_primary_key.empty()) topology.needs_primary_key = topology.needs_innodb;
  topology.unique_key_suffices = !is_on("sql_require_primary_key");
  topology.generates_needed_keys =
      is_on("sql_generate_invisible_primary_key") && !topology.needs_primary_key.empty();
  if (topology.generates_needed_keys) topology.needs_primary_key.clear();
  if (topology.galera && !is_on("wsrep_replicate_myisam") &&
      !Contains(variables["wsrep_mode"], "REPLICATE_MYISAM"))
    topology.needs_innodb = "Galera";
  return topology;
}

}  // namespace headroom
