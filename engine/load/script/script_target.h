#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/load/objects/object_ddl.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/load/plan/script/outline.h"
#include "engine/load/target/definition_fitter.h"
#include "engine/load/target/existing_tables.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Finds out which of an SQL file's tables and objects the server has, and which it can hold. One
// thread may use it at a time.
class ScriptTarget {
 public:
  ScriptTarget(Attempt& attempt, ServerLink& link, Outline& outline);

  // Returns a connection that none of the file's settings reach.
  Connection& connection() { return *connection_; }

  // Returns the script's CREATE TABLE, as this server is to get it.
  FittedDefinition Define(const ScriptEntry& entry, const Script& script);
  // These two return the script's ALTER TABLE, and its CREATE of any other object, likewise.
  TableStatement PlaceAlter(const ScriptEntry& entry, const Script& script) const;
  ObjectStatement PlaceObject(const Script& script);
  std::string DefineDatabase(const std::string& name, const std::string& options);
  // Returns the ALTER that gives a database the defaults which that CREATE would.
  std::string RedefineDatabase(const std::string& name, const std::string& options);

  // Finds out what would stand in the way of the script's present statement, if that creates or
  // alters something. DecideAll() acts on that.
  void Examine(const Script& script);

  // Returns what had that name when its database was first asked about, since ClearCache().
  std::optional<SchemaObject> Find(const SchemaObject& destination);
  bool IsTransactional(const TableName& table) { return tables_->Find(table).value_or(true); }
  void ClearCache();

  // Gives each entry its action and ownership, or throws what refuses them. `is_whole` says
  // that they are all of the file's, which a pipe's are not.
  void DecideAll(std::span<ScriptEntry* const> entries, bool is_whole);

  // ObjectsToDrop() returns what ifExists lets the file destroy, and Clear() destroys it. Every
  // entry must have been decided. Clear() may be run again.
  std::vector<SchemaObject> ObjectsToDrop();
  void Clear(Connection& connection);
  std::vector<TableResult> DryRunResults();
  // Returns what goes only because the file drops its database.
  std::vector<TableResult> DroppedWithDatabases();

 private:
  TableStatement PlaceCreate(std::string_view create, const Script& script,
                             const ScriptEntry& entry) const;
  void ExamineTable(ScriptEntry& entry, const Script& script);
  void ExamineObject(ScriptEntry& entry, const Script& script);
  void ExamineDatabase(const Statement& statement);
  void Decide(ScriptEntry& entry);
  void RequireNoSession(const ScriptEntry& table);
  void RequireDroppedTriggersGone();
  void List(const std::string& database);

  Attempt& attempt_;
  ServerLink& link_;
  const ImportOptions& options_;
  Outline& outline_;
  std::shared_ptr<Connection> connection_;
  DefinitionFitter fit_;
  ObjectRules rules_;
  bool defaults_to_innodb_;
  std::optional<ExistingTables> tables_;
  std::set<std::string> listed_;
  std::map<Outline::Key, Object> objects_;
};

// Returns whether an object of that kind stays until the file's own replaces it, so that its grants
// or its state can pass to that.
inline bool IsReplacedInPlace(std::optional<ObjectKind> kind) {
  return kind == ObjectKind::kFunction || kind == ObjectKind::kProcedure ||
         kind == ObjectKind::kEvent;
}

// Returns whether a swap creates an object of that kind, in place of the file's statement.
inline bool FollowsExchange(std::optional<ObjectKind> kind) {
  return kind && kind != ObjectKind::kSequence;
}

void Drop(Connection& connection, const Dialect& dialect, const SchemaObject& object);

}  // namespace headroom
