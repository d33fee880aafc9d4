#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/load/objects/object_ddl.h"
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
  std::string DefineDatabase(const std::string& name, const std::string& options);

  // Finds out what would stand in the way of the entry's CREATE, which is the script's present
  // statement. DecideAll() acts on that.
  void Examine(ScriptEntry& entry, const Script& script);

  // Returns what had that name when its database was first asked about, since ClearCache().
  std::optional<SchemaObject> Find(const SchemaObject& destination);
  void ClearCache();

  // Gives each entry its action and ownership, or throws what refuses them.
  void DecideAll(std::span<ScriptEntry* const> entries);

  // ObjectsToDrop() returns what ifExists lets the file destroy, and Clear() destroys it. Every
  // entry must have been decided. Clear() may be run again.
  std::vector<SchemaObject> ObjectsToDrop();
  void Clear(Connection& connection);
  std::vector<TableResult> DryRunResults();

 private:
  void Decide(ScriptEntry& entry);
  void List(const std::string& database);

  Attempt& attempt_;
  ServerLink& link_;
  const ImportOptions& options_;
  Outline& outline_;
  std::shared_ptr<Connection> connection_;
  DefinitionFitter fit_;
  DefinerRights rights_;
  std::optional<ExistingTables> tables_;
  std::set<std::string> listed_;
  std::map<Outline::Key, Object> objects_;
};

void Drop(Tracker& tracker, Connection& connection, const SchemaObject& object);

}  // namespace headroom
