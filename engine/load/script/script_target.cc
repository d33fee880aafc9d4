#include "engine/load/script/script_target.h"

#include <algorithm>

#include "engine/load/plan/object_statement.h"
#include "engine/load/plan/script/script_decisions.h"
#include "engine/load/target/dry_run.h"
#include "engine/load/target/preflight.h"
#include "engine/load/target/table_setup.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

// Returns the error that `check` would end the import with, if any.
std::optional<Error> ErrorOf(const std::function<void()>& check) {
  try {
    check();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.reason() != Reason::kRowRejected && error.reason() != Reason::kAccessDenied) throw;
    return error;
  }
}

// Returns whether a session with our own settings reads the file's statements as it is meant to.
bool IsPlain(const Settings& settings) {
  return settings.IsUtf8() && !Contains(settings.sql_mode(), "NO_BACKSLASH_ESCAPES") &&
         !Contains(settings.sql_mode(), "ORACLE");
}

}  // namespace

ScriptTarget::ScriptTarget(Attempt& attempt, ServerLink& link, Outline& outline)
    : attempt_(attempt),
      link_(link),
      options_(attempt.request().import),
      outline_(outline),
      connection_(link.ConnectAside(attempt.stop())),
      fit_(link.dialect(), false),
      rights_(*connection_) {
  ClearCache();
}

FittedDefinition ScriptTarget::Define(const ScriptEntry& entry, const Script& script) {
  const Statement& statement = script.statement();
  Tokens tokens = statement.tokens;
  outline_.renamer().RewriteTable(tokens, statement.name_at, statement.objects[0].name,
                                  entry.load_name);
  std::string create = Join(tokens);
  tokens = {};
  return fit_.Table(*connection_, std::move(create));
}

std::string ScriptTarget::DefineDatabase(const std::string& name, const std::string& options) {
  return fit_.Database(*connection_, "CREATE DATABASE IF NOT EXISTS " + QuoteName(name) + options)
      .create;
}

void ScriptTarget::Examine(ScriptEntry& entry, const Script& script) {
  entry.obstacle.reset();
  entry.losses.clear();
  entry.error_if_created.reset();
  entry.error_if_existing.reset();
  if (!entry.selected) return;
  const SchemaObject& destination = entry.destination;
  if (destination.kind) {
    if (!Holds(link_.traits(), *destination.kind))
      entry.obstacle = entry.source.Omitted(kNotSupported);
    if (options_.definers == Definers::kStrip) return;
    const std::string definer = DefinerOf(Join(script.statement().tokens), *destination.kind);
    entry.error_if_created = ErrorOf([&] { rights_.Require(definer, destination.AsObject()); });
    return;
  }

  const FittedDefinition definition = Define(entry, script);
  const auto check = [&](DefinitionUse use) {
    DefinitionCheck found = CheckDefinition(attempt_, link_, *connection_, definition,
                                            entry.source.name, entry.load_name, use);
    entry.obstacle = std::move(found.whole);
    entry.losses = std::move(found.parts);
  };
  const std::optional<SchemaObject> existing = Find(destination);
  if (!existing || existing->kind || options_.if_exists == IfExists::kReplace)
    return check(IsPlain(script.settings()) ? DefinitionUse::kCreate
                                            : DefinitionUse::kCreateUntried);
  outline_.Charge(CatalogCost(0, std::ssize(ColumnsIn(script.statement().tokens))));
  entry.error_if_existing = ErrorOf([&] { check(DefinitionUse::kCompare); });
}

void ScriptTarget::ClearCache() {
  tables_.emplace(*connection_);
  listed_.clear();
  objects_.clear();
}

void ScriptTarget::List(const std::string& database) {
  if (!listed_.insert(database).second) return;
  for (Object& object : ListObjects(*connection_, link_.dialect(), database))
    objects_[outline_.KeyOf(SchemaObject::Of(object))] = std::move(object);
}

std::optional<SchemaObject> ScriptTarget::Find(const SchemaObject& destination) {
  List(destination.name.database);
  // This lists the database's tables, before a pipe's statements add any.
  const bool has_table = tables_->Find(destination.name).has_value();
  if (has_table && destination.IsRelation()) return SchemaObject{.name = destination.name};
  const auto found = objects_.find(outline_.KeyOf(destination));
  if (found == objects_.end()) return std::nullopt;
  return SchemaObject::Of(found->second);
}

void ScriptTarget::Decide(ScriptEntry& entry) {
  const TableName& name = entry.destination.name;
  const std::optional<SchemaObject> existing = Find(entry.destination);
  TableFacts facts;
  if (existing && !existing->kind)
    facts = {.empty = IsEmpty(*connection_, name), .transactional = *tables_->Find(name)};
  DecideEntry(entry, existing, facts, options_.if_exists);
  // The file has the triggers' effects in its rows already, and makes them only afterwards.
  if (entry.action == TableAction::kTruncate && entry.created && entry.changes.fills)
    CheckTriggers(attempt_, *connection_, name);
}

void ScriptTarget::DecideAll(std::span<ScriptEntry* const> entries) {
  AcceptLosses(attempt_,
               ResolveEntries(outline_, entries, std::bind_front(&ScriptTarget::Decide, this)));
}

std::vector<SchemaObject> ScriptTarget::ObjectsToDrop() {
  std::map<Outline::Key, SchemaObject> to_drop;
  for (const ScriptEntry& entry : outline_.entries()) {
    if (entry.action == TableAction::kReplace)
      to_drop[outline_.KeyOf(*entry.existing)] = *entry.existing;
  }
  // In a database that the file drops, this drops all that the filter selects and that the file
  // could not have put elsewhere.
  for (const std::string& source : outline_.dropped_databases()) {
    if (options_.if_exists != IfExists::kReplace || !outline_.filter().MayMatch(source)) continue;
    const std::string database = outline_.renamer().Database(source);
    std::vector<SchemaObject> objects;
    for (const Table& table : ListTablesIn(*connection_, database)) {
      if (!table.holds_checkpoints) objects.push_back({.name = table.name});
    }
    for (const Object& object : ListObjects(*connection_, link_.dialect(), database))
      objects.push_back(SchemaObject::Of(object));
    for (const SchemaObject& object : objects) {
      const SchemaObject as_dumped{object.kind, {source, object.name.table}, object.table};
      const SchemaObject moved = outline_.DestinationOf(as_dumped);
      if (outline_.IsSelected(as_dumped) && outline_.Find(as_dumped) == nullptr &&
          moved.name == object.name && moved.table == object.table) {
        to_drop[outline_.KeyOf(object)] = object;
      }
    }
  }
  std::vector<SchemaObject> objects;
  objects.reserve(to_drop.size());
  for (auto& [key, object] : to_drop) objects.push_back(std::move(object));
  return objects;
}

void ScriptTarget::Clear(Connection& connection) {
  for (const SchemaObject& object : ObjectsToDrop()) Drop(attempt_.tracker(), connection, object);
  for (const ScriptEntry& entry : outline_.entries()) {
    if (entry.action == TableAction::kTruncate)
      connection.Execute("TRUNCATE TABLE " + entry.destination.name.Quoted());
  }
  // This lets the database get the options of the file's CREATE DATABASE.
  for (const std::string& source : outline_.dropped_databases()) {
    const std::string database = outline_.renamer().Database(source);
    if (options_.if_exists == IfExists::kReplace && outline_.filter().MatchesWhole(source) &&
        ListTablesIn(connection, database).empty() &&
        ListObjects(connection, link_.dialect(), database).empty()) {
      connection.Execute("DROP DATABASE IF EXISTS " + QuoteName(database));
    }
  }
}

std::vector<TableResult> ScriptTarget::DryRunResults() {
  std::vector<TableResult> results;
  std::set<Outline::Key> named;
  for (const ScriptEntry& entry : outline_.entries()) {
    if (entry.ownership == Ownership::kSkipped || (!entry.created && !entry.existing)) continue;
    named.insert(outline_.KeyOf(entry.destination));
    const bool dropped = entry.action == TableAction::kReplace && !entry.created;
    TableResult& result = results.emplace_back(
        TableResult{entry.destination.Display(), dropped ? kWouldDrop : DryRunResultOf(entry)});
    if (entry.changes.fills) result.detail = Count(entry.size.rows, "row") + " to load";
  }
  for (const SchemaObject& object : ObjectsToDrop()) {
    if (!named.contains(outline_.KeyOf(object)))
      results.push_back({object.Display(), kWouldDrop, "with its database"});
  }
  return results;
}

void Drop(Tracker& tracker, Connection& connection, const SchemaObject& object) {
  if (object.kind) return DropObject(tracker, connection, object.AsObject());
  connection.Execute("DROP TABLE IF EXISTS " + object.name.Quoted());
}

}  // namespace headroom
