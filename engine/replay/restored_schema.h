#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/binlog/events/query.h"
#include "engine/binlog/events/statement.h"
#include "engine/dumpfile/manifest.h"
#include "engine/load/plan/definitions/renamer.h"
#include "engine/replay/cascades.h"
#include "engine/sql/catalog/table_filter.h"

namespace headroom {

// This is thrown for what a restore cannot apply with certainty. It says that in a noun phrase.
struct Impassable {
  std::string what;
};

// Where the rows of an event go.
struct RowTarget {
  TableName name;
  bool cascades = false;  // Foreign keys must be on for them, though they are off for all others.
  bool is_sequence = false;
};

// One statement that a restore runs.
struct Definition {
  std::string sql;
  std::string database;  // The session's default, if it needs one.
  // If it has run, these look otherwise than before, or else it may run again.
  std::vector<SchemaObject> watched;
  bool moves_rows = false;  // Only the rows of the last of them show whether it has.
};

// Follows what a restore holds as the log changes it, and turns the log's names into the target's.
// It does no I/O of its own. Each method throws Impassable.
class RestoredSchema {
 public:
  // These ask the target.
  struct Lookups {
    std::function<TableName(const TableName&)> fold;
    std::function<std::string(uint64_t collation)> charset_of;
  };

  // The first three must outlive it.
  RestoredSchema(const Manifest& manifest, const TableFilter& filter, const ImportOptions& options,
                 Lookups lookups, const Cascades::ReadReferences& read);

  // Returns nothing for a table that is not restored.
  std::optional<RowTarget> Place(const TableName& table, binlog::Change change, bool checked_keys);

  std::vector<Definition> Apply(const binlog::Query& query, Tokens tokens,
                                binlog::Statement statement);

  // Returns what the log has made under names that the dump does not have, by the target's names.
  const std::vector<SchemaObject>& additions() const { return additions_; }
  // Returns the target's tables: all that are there, those that the log has changed, and those
  // whose changes cascade.
  std::set<TableName> Tables() const;
  std::vector<TableName> Changed() const;
  const std::set<TableName>& cascading() const { return cascading_; }
  // Returns the databases in which the log has made a table that takes their character set.
  const std::set<std::string>& inherited_from() const { return inherited_from_; }

 private:
  using Statement = binlog::Statement;
  using ProgramKey = std::pair<ObjectKind, TableName>;

  static ProgramKey KeyOf(const Object& program);
  bool IsSetAside(const std::string& name) const;
  bool Selects(const TableName& name) const;
  bool SelectsWhole(const std::string& database) const;
  bool Selects(const Object& object) const;
  bool Has(const Object& object) const;
  TableName LoadName(const TableName& source) const;
  void RequireTable(const TableName& source, const Statement& statement) const;
  void RequireInPlace(const Statement& statement, const TableName& source) const;
  void RequireReadable(const binlog::Query& query, const Tokens& tokens,
                       const std::string& sql) const;
  void Add(const SchemaObject& source);
  void Move(const TableName& from, const TableName& to);
  Definition Drop(const SchemaObject& source);

  std::vector<Definition> ApplyToDatabase(Tokens& tokens, const Statement& statement);
  std::vector<Definition> ApplyToTable(Tokens& tokens, const Statement& statement);
  std::vector<Definition> ApplyRename(const Statement& statement);
  std::vector<Definition> ApplyDrop(const Statement& statement);
  std::vector<Definition> ApplyToObject(const binlog::Query& query, Tokens& tokens,
                                        const Statement& statement);
  void CheckTableStatement(const Tokens& tokens, const Statement& statement) const;

  const Manifest& manifest_;
  const TableFilter& filter_;
  TableFilter dumped_;
  const ImportOptions& options_;
  Renamer renamer_;
  Lookups lookups_;
  bool swaps_;
  bool has_begun_ = false;

  // These go by the source's names.
  std::map<TableName, std::optional<ObjectKind>> relations_;
  std::map<ProgramKey, Object> programs_;
  std::set<TableName> changed_;
  Cascades cascades_;

  std::map<std::string, TableName> ever_had_;  // It has the source's name of each of the target's.
  std::vector<SchemaObject> additions_;
  std::set<TableName> cascading_;
  std::set<std::string> inherited_from_;
};

}  // namespace headroom
