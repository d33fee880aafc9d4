#include "engine/load/target/existing_tables.h"

#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

constexpr int kStoredInLowerCase = 1;
constexpr int kComparedInLowerCase = 2;

}  // namespace

ExistingTables::ExistingTables(Connection& connection)
    : connection_(connection),
      name_case_(connection.Integer("SELECT @@lower_case_table_names")),
      databases_(ListDatabases(connection)) {}

std::optional<bool> ExistingTables::Find(TableName name) {
  if (name_case_ == kStoredInLowerCase) name = KeyOf(name);
  if (listed_.insert(name.database).second) {
    for (const std::string& database : databases_) RequireSpelling(name.database, database);
    for (Table& table : ListTablesIn(connection_, name.database)) {
      tables_[KeyOf(table.name)] = {name_case_ == kComparedInLowerCase ? table.name.table : "",
                                    table.transactional};
    }
  }
  const auto found = tables_.find(KeyOf(name));
  if (found == tables_.end()) return std::nullopt;
  RequireSpelling(name.table, found->second.first);
  return found->second.second;
}

TableName ExistingTables::KeyOf(const TableName& name) const {
  return name_case_ == 0 ? name : TableName{ToLower(name.database), ToLower(name.table)};
}

void ExistingTables::RequireSpelling(const std::string& ours, const std::string& theirs) const {
  if (name_case_ != kComparedInLowerCase || ours == theirs || !EqualsIgnoringCase(ours, theirs))
    return;
  throw Error(
      Reason::kTableExists,
      "the server ignores letter case in names, and has {1} where the import has {0}; rename "
      "it to {1}, or to another name",
      ours, theirs);
}

}  // namespace headroom
