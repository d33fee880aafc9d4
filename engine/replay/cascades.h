#pragma once

// A server logs no row that a foreign key's action changes. So a restore must let those actions run
// again, and cannot pass a change to a parent that it does not have. This code does no I/O.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/binlog/events/rows.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

struct Reference {
  TableName parent;
  bool acts_on_delete = false;
  bool acts_on_update = false;

  bool Acts() const { return acts_on_delete || acts_on_update; }
};

// Returns the foreign keys of a CREATE TABLE or an ALTER TABLE of a table in `database`.
std::vector<Reference> ReferencesIn(const Tokens& statement, const std::string& database);

class Cascades {
 public:
  // Returns the foreign keys of one of the dump's tables, or nothing for any other.
  using ReadReferences = std::function<std::optional<std::vector<Reference>>(const TableName&)>;

  Cascades() = default;
  Cascades(const std::set<TableName>& restored, const ReadReferences& read);

  // Adds a key between two restored tables.
  void Add(const Reference& key);
  void Rename(const TableName& from, const TableName& to);

  // Returns whether such a change to a restored table may change other restored rows.
  bool Spreads(const TableName& table, binlog::Change change) const;

  // Returns the restored table that such a change may reach through a table which is not restored.
  std::optional<TableName> LostTo(const TableName& table, binlog::Change change) const;

  bool IsAncestor(const TableName& table) const { return outside_.contains(table); }

 private:
  struct Path {
    Reference key;
    TableName descendant;
  };

  std::map<TableName, Reference> inside_;
  std::multimap<TableName, Path> outside_;
  std::optional<TableName> in_doubt_;  // It has an ancestor whose own keys are unknown.
};

}  // namespace headroom
