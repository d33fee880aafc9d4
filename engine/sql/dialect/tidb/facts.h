#pragma once

#include <optional>
#include <string>

#include "engine/sql/dialect/dialect.h"

namespace headroom::tidb {

// What probing one TiDB server found.
struct Facts {
  std::string release;         // Such as "v7.5.1", "v6.0.0-alpha-12-gabc" or "None".
  SessionVariables variables;  // All whose names start with tidb_, and their values.
  std::string memory_table;    // Of information_schema. Empty if the server has none.
  std::optional<Bytes> guard;  // The memory at which the server cancels statements.
  bool named_locks = false;

  // From its configuration file. A server may hide that, and these are its defaults.
  int status_port = 10080;
  Bytes entry_limit = 6 * kMiB;
  bool global_kill = false;
  bool quota_only_logs = false;

  bool Has(const std::string& variable) const { return variables.contains(variable); }
  bool Is(const std::string& variable, std::string_view value) const;
};

// Empty if the server is not TiDB. Changes nothing.
std::optional<Facts> Probe(Connection& connection);

}  // namespace headroom::tidb
