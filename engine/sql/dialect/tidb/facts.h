#pragma once

#include <optional>
#include <string>

#include "engine/sql/dialect/dialect.h"

namespace headroom::tidb {

// What probing one TiDB server found.
struct Facts {
  std::string release;         // The release, such as "v7.5.1", "v6.0.0-alpha-12-gabc" or "None".
  SessionVariables variables;  // The variables whose names start with tidb_, and their values.
  // The information_schema table that shows memory use, or "" if there is none.
  std::string memory_table;
  std::optional<Bytes> guard;  // The memory at which the server cancels statements.
  bool named_locks = false;

  // These come from the server's configuration file. If it hides that, they keep TiDB's defaults.
  int status_port = 10080;
  Bytes entry_limit = 6 * kMiB;
  bool global_kill = false;
  bool quota_only_logs = false;

  bool Has(const std::string& variable) const { return variables.contains(variable); }
  bool Is(const std::string& variable, std::string_view value) const;
};

// Returns the server's facts, or nothing if it is not TiDB. It changes nothing.
std::optional<Facts> Probe(Connection& connection);

}  // namespace headroom::tidb
