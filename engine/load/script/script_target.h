#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/load/objects/object_ddl.h"
#include "engine/load/plan/outline.h"
#include "engine/load/target/definition_fitter.h"
#include "engine/load/target/existing_tables.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// What the server has, and can hold, of an SQL file's things. One thread may use it at a time.
class ScriptTarget {
 public:
  ScriptTarget(Attempt& attempt, ServerLink& link, Outline& outline);

  // No setting of the file's reaches it.
  Connection& connection() { return *connection_; }

  // The script's CREATE TABLE, as this server is to get it.
  FittedDefinition Define(const ScriptEntry& entry, const Script& script);
  std::string DefineDatabase(const std::string& name, const std::string& options);

  // At the thing's CREATE: finds out what would stand in its way, for DecideAll() to act on.
  void Examine(ScriptEntry& entry, const Script& script);

  // What was under that name when its database was first asked about, since Forget().
  std::optional<SchemaObject> Find(const SchemaObject& destination);
  void Forget();

  // Gives each its action and fate, or throws what refuses them.
  void DecideAll(std::span<ScriptEntry* const> entries);

  // Once all are settled: what ifExists lets the file destroy. Clearing may be done again.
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
