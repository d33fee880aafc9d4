#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// The tables of the target. A database's are read when it is first asked about.
class ExistingTables {
 public:
  explicit ExistingTables(Connection& connection);

  // Returns whether the table is transactional. The result is empty if it does not exist.
  std::optional<bool> Find(TableName name);

 private:
  TableName KeyOf(const TableName& name) const;
  void RequireSpelling(const std::string& ours, const std::string& theirs) const;

  Connection& connection_;
  int64_t name_case_;
  std::vector<std::string> databases_;
  std::set<std::string> listed_;
  // Each table's spelling, if that can differ, and whether it is transactional.
  std::map<TableName, std::pair<std::string, bool>> tables_;
};

}  // namespace headroom
