#include "engine/sql/catalog/keys.h"

#include <algorithm>
#include <span>

#include "engine/sql/catalog/catalog.h"

namespace headroom {

std::map<TableName, std::vector<ForeignKey>> ListForeignKeys(
    Connection& connection, const std::set<std::string>& databases) {
  std::map<TableName, std::vector<ForeignKey>> tables;
  if (databases.empty()) return tables;
  std::vector<std::string> quoted(databases.size());
  std::ranges::transform(databases, quoted.begin(), QuoteString);
  connection.Query(
      fmt::format("SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, "
                  "REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME FROM "
                  "information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND "
                  "(TABLE_SCHEMA IN ({0}) OR REFERENCED_TABLE_SCHEMA IN ({0}))",
                  fmt::join(quoted, ", ")),
      [&](const Row& row) {
        std::vector<ForeignKey>& keys = tables[{std::string(row[0]), std::string(row[1])}];
        auto key = std::ranges::find(keys, row[2], &ForeignKey::name);
        if (key == keys.end()) key = keys.insert(key, {.name = std::string(row[2])});
        key->parent = {std::string(row[4]), std::string(row[5])};
        key->columns.emplace_back(row[3]);
        key->parent_columns.emplace_back(row[6]);
      });
  // Old releases of TiDB list a parent's first column for each part of the key.
  const auto repeats = [](const ForeignKey& key) {
    return std::ranges::count(key.parent_columns, key.parent_columns.front()) > 1;
  };
  for (auto& [table, keys] : tables) {
    if (std::ranges::any_of(keys, repeats)) keys = ShowForeignKeys(connection, table);
  }
  return tables;
}

std::vector<ForeignKey> ShowForeignKeys(Connection& connection, const TableName& table) {
  Tokens create = Tokenize(ShowCreateTable(connection, table));
  return FindForeignKeys(create, table.database);
}

TakenNames ListConstraintNames(Connection& connection, const Traits& traits,
                               const std::string& database) {
  TakenNames names;
  connection.Query(
      "SELECT CONSTRAINT_TYPE, CONSTRAINT_NAME, TABLE_NAME FROM "
      "information_schema.TABLE_CONSTRAINTS "
      "WHERE CONSTRAINT_TYPE IN ('FOREIGN KEY', 'CHECK') AND TABLE_SCHEMA = " +
          QuoteString(database),
      [&](const Row& row) {
        const bool is_check = row[0] == "CHECK";
        if (is_check ? traits.shared_check_names : traits.shared_foreign_key_names)
          (is_check ? names.checks : names.foreign_keys)[ToLower(row[1])] = row[2];
      });
  return names;
}

bool ShownIndex::CanServe(const std::vector<std::string>& foreign_key) const {
  return whole_parts >= foreign_key.size() &&
         std::ranges::equal(foreign_key, std::span(columns).first(foreign_key.size()),
                            EqualsIgnoringCase);
}

std::vector<ShownIndex> ShowIndexes(Connection& connection, const TableName& table) {
  enum Field : size_t { kNonUnique = 1, kName = 2, kColumn = 4, kPrefix = 7, kNull = 9, kType };
  std::map<std::pair<bool, std::string>, ShownIndex> by_name;
  connection.Query("SHOW INDEX FROM " + table.Quoted(), [&](const Row& row) {
    ShownIndex& index = by_name[{row[kName] != "PRIMARY", std::string(row[kName])}];
    if (index.whole_parts == index.columns.size() && row[kPrefix].empty() && row[kType] == "BTREE")
      ++index.whole_parts;
    index.columns.emplace_back(row[kColumn]);
    index.unique = row.Integer(kNonUnique) == 0;
    index.nullable = index.nullable || row[kNull] == "YES";
  });
  std::vector<ShownIndex> indexes;
  indexes.reserve(by_name.size());
  for (auto& [name, index] : by_name) indexes.push_back(std::move(index));
  return indexes;
}

std::vector<std::vector<std::string>> ListRowKeys(Connection& connection, const TableName& table) {
  std::vector<std::vector<std::string>> keys;
  for (ShownIndex& index : ShowIndexes(connection, table)) {
    if (index.IsUniqueOnColumns() && !index.nullable) keys.push_back(std::move(index.columns));
  }
  return keys;
}

std::vector<TableName> ListAncestors(Connection& connection, const std::vector<TableName>& tables) {
  std::set<std::string> databases;
  std::multimap<TableName, TableName> parents;
  std::set<TableName> ancestors;
  for (std::vector<TableName> waiting = tables; !waiting.empty();) {
    const TableName child = std::move(waiting.back());
    waiting.pop_back();
    if (databases.insert(child.database).second) {
      connection.Query(
          "SELECT DISTINCT TABLE_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME FROM "
          "information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL AND "
          "TABLE_SCHEMA = " +
              QuoteString(child.database),
          [&](const Row& row) {
            parents.emplace(TableName{child.database, std::string(row[0])},
                            TableName{std::string(row[1]), std::string(row[2])});
          });
    }
    for (auto [key, end] = parents.equal_range(child); key != end; ++key) {
      const TableName& parent = key->second;
      if (!std::ranges::binary_search(tables, parent) && !ancestors.contains(parent) &&
          MayExist(connection, parent)) {
        ancestors.insert(parent);
        waiting.push_back(parent);
      }
    }
  }
  return {ancestors.begin(), ancestors.end()};
}

}  // namespace headroom
