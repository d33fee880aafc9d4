#include "engine/script/target.h"

#include <algorithm>

#include "engine/format/definitions.h"
#include "engine/import/dry_run.h"
#include "engine/import/object_statement.h"
#include "engine/import/preflight.h"
#include "engine/import/table_steps.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

// The error that `check` would end the import with, if any.
std::optional<Error> Objection(const std::function<void()>& check) {
  try {
    check();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.reason() != Reason::kRowRejected && error.reason() != Reason::kAccessDenied) throw;
    return error;
  }
}

// Whether a session with our own settings reads the file's statements as it is meant to.
bool IsPlain(const Settings& settings) {
  return settings.IsUtf8() && !Contains(settings.sql_mode(), "NO_BACKSLASH_ESCAPES") &&
         !Contains(settings.sql_mode(), "ORACLE");
}

const char* ResultOf(const Entry& entry) {
  if (entry.action == TableAction::kCreate) return kWouldCreate;
  if (entry.action == TableAction::kReplace) return entry.created ? kWouldReplace : kWouldDrop;
  if (entry.action == TableAction::kTruncate) return kWouldTruncate;
  return entry.action == TableAction::kResume ? kWouldKeep : kWouldLoad;
}

}  // namespace

Target::Target(JobContext& context, Outline& outline)
    : context_(context),
      options_(context.request().import),
      outline_(outline),
      connection_(context.ConnectAside(context.stop())),
      fit_(context.traits(), false),
      rights_(*connection_) {
  Forget();
}

FittedDefinition Target::Define(const Script& script) {
  const Statement& statement = script.statement();
  Tokens tokens = statement.tokens;
  outline_.renamer().RewriteTable(tokens, statement.name_at, statement.things[0].name);
  std::string create = Join(tokens);
  tokens = {};
  return fit_.Table(*connection_, std::move(create));
}

std::string Target::DefineDatabase(const std::string& name, const std::string& options) {
  return fit_.Database(*connection_, "CREATE DATABASE IF NOT EXISTS " + QuoteName(name) + options)
      .create;
}

void Target::Examine(Entry& entry, const Script& script) {
  entry.obstacle.clear();
  entry.losses.clear();
  entry.unless_kept.reset();
  entry.unless_made.reset();
  if (!entry.selected) return;
  const Thing& destination = entry.destination;
  if (destination.kind) {
    if (!Holds(context_.traits(), *destination.kind)) entry.obstacle = entry.source.Display();
    if (options_.definers == Definers::kStrip) return;
    const std::string definer = DefinerOf(Join(script.statement().tokens), *destination.kind);
    entry.unless_kept = Objection([&] { rights_.Require(definer, destination.AsObject()); });
    return;
  }

  const FittedDefinition definition = Define(script);
  for (const std::string& loss : definition.losses)
    entry.losses.push_back(fmt::format("{} of {}", loss, entry.source.Display()));
  const std::optional<Thing> existing = Find(destination);
  if (existing && !existing->kind && options_.if_exists != IfExists::kReplace) {
    outline_.Charge(CatalogCost(0, std::ssize(ColumnsIn(script.statement().tokens))));
    entry.unless_made =
        Objection([&] { CheckExistingTable(*connection_, definition.create, destination.name); });
    return;
  }
  for (const std::string& change : definition.changes)
    context_.tracker().Note(fmt::format("On {}, {}.", context_.dialect().name(), change));
  if (!IsPlain(script.settings())) return;
  const std::string why = WhyNotCreated(context_, *connection_, destination.name, definition);
  if (!why.empty()) entry.obstacle = fmt::format("the table {}: {}", entry.source.Display(), why);
}

void Target::Forget() {
  tables_.emplace(*connection_);
  listed_.clear();
  objects_.clear();
}

void Target::List(const std::string& database) {
  if (!listed_.insert(database).second) return;
  for (Object& object : ListObjects(*connection_, context_.dialect(), database))
    objects_[outline_.KeyOf(Thing::Of(object))] = std::move(object);
}

std::optional<Thing> Target::Find(const Thing& destination) {
  List(destination.name.database);
  // This lists the database's tables, before a pipe's statements add any.
  const bool has_table = tables_->Find(destination.name).has_value();
  if (has_table && destination.IsRelation()) return Thing{.name = destination.name};
  const auto found = objects_.find(outline_.KeyOf(destination));
  if (found == objects_.end()) return std::nullopt;
  return Thing::Of(found->second);
}

void Target::Decide(Entry& entry) {
  const TableName& name = entry.destination.name;
  entry.existing = Find(entry.destination);
  std::optional<Occupant> occupant;
  if (entry.existing && entry.existing->kind) occupant = {.is_table = false};
  if (entry.existing && !occupant)
    occupant = {true, *tables_->Find(name), IsEmpty(*connection_, name)};
  entry.action = DecideThing(entry.treatment, occupant, options_.if_exists);
  const bool makes = entry.action == TableAction::kCreate || entry.action == TableAction::kReplace;
  entry.fate = makes ? Fate::kMake : occupant ? Fate::kKeep : Fate::kSkip;

  // As when a table is restored beside the live one, whose triggers must stay.
  if (entry.existing && !EqualsIgnoringCase(entry.existing->table, entry.destination.table)) {
    entry.obstacle = fmt::format("{}, whose name a trigger of {} has", entry.destination.Display(),
                                 entry.existing->table);
  }
  // The file has the triggers' effects in its rows already, and makes them only afterwards.
  if (entry.action == TableAction::kTruncate && entry.created && entry.treatment.fills)
    CheckTriggers(context_, *connection_, name);
}

void Target::Settle(std::span<Entry* const> entries) {
  std::map<TableAction, std::vector<std::string>> refused;
  std::vector<std::string> losses;
  for (Entry* entry : entries) {
    if (!entry->selected) continue;
    if (!entry->action) Decide(*entry);
    const Entry* table = outline_.TableOf(*entry);
    const bool lacks_table = table != nullptr && table->action && table->fate == Fate::kSkip;
    if (!entry->obstacle.empty() || lacks_table) {
      if (!lacks_table && entry->treatment.defines)
        losses.push_back(std::exchange(entry->obstacle, ""));
      if (lacks_table || entry->treatment.defines || !entry->treatment.fills) {
        entry->action = TableAction::kResume;
        entry->fate = Fate::kSkip;
      }
    }
    if (entry->action >= TableAction::kRefuseExisting)
      refused[*entry->action].push_back(entry->destination.Display());
    if (entry->fate != Fate::kSkip)
      std::ranges::move(std::exchange(entry->losses, {}), std::back_inserter(losses));
  }
  if (!refused.empty()) RefuseTables(refused.begin()->first, refused.begin()->second);
  for (const Entry* entry : entries) {
    if (entry->fate == Fate::kMake && entry->unless_kept) throw Error(*entry->unless_kept);
    if (entry->fate == Fate::kKeep && entry->unless_made) throw Error(*entry->unless_made);
  }
  AcceptLosses(context_, std::move(losses));
}

std::vector<Thing> Target::Doomed() {
  std::map<Outline::Key, Thing> doomed;
  for (const Entry& entry : outline_.entries()) {
    if (entry.action == TableAction::kReplace)
      doomed[outline_.KeyOf(*entry.existing)] = *entry.existing;
  }
  // Of a database that the file drops, it is all that the filter selects and the file could not
  // have put elsewhere.
  for (const std::string& source : outline_.dropped_databases()) {
    if (options_.if_exists != IfExists::kReplace || !outline_.filter().MayMatch(source)) continue;
    const std::string database = outline_.renamer().Database(source);
    std::vector<Thing> things;
    for (const Table& table : ListTablesIn(*connection_, database)) {
      if (!table.holds_checkpoints) things.push_back({.name = table.name});
    }
    for (const Object& object : ListObjects(*connection_, context_.dialect(), database))
      things.push_back(Thing::Of(object));
    for (const Thing& thing : things) {
      const Thing as_dumped{thing.kind, {source, thing.name.table}, thing.table};
      const Thing moved = outline_.DestinationOf(as_dumped);
      if (outline_.IsSelected(as_dumped) && outline_.Find(as_dumped) == nullptr &&
          moved.name == thing.name && moved.table == thing.table) {
        doomed[outline_.KeyOf(thing)] = thing;
      }
    }
  }
  std::vector<Thing> things;
  things.reserve(doomed.size());
  for (auto& [key, thing] : doomed) things.push_back(std::move(thing));
  return things;
}

void Target::Clear(Connection& connection) {
  for (const Thing& thing : Doomed()) Drop(context_.tracker(), connection, thing);
  for (const Entry& entry : outline_.entries()) {
    if (entry.action == TableAction::kTruncate)
      connection.Execute("TRUNCATE TABLE " + entry.destination.name.Quoted());
  }
  // So that it gets the options of the file's CREATE DATABASE.
  for (const std::string& source : outline_.dropped_databases()) {
    const std::string database = outline_.renamer().Database(source);
    if (options_.if_exists == IfExists::kReplace && outline_.filter().MatchesWhole(source) &&
        ListTablesIn(connection, database).empty() &&
        ListObjects(connection, context_.dialect(), database).empty()) {
      connection.Execute("DROP DATABASE IF EXISTS " + QuoteName(database));
    }
  }
}

std::vector<TableResult> Target::Foresee() {
  std::vector<TableResult> results;
  std::set<Outline::Key> named;
  for (const Entry& entry : outline_.entries()) {
    if (entry.fate == Fate::kSkip || (!entry.created && !entry.existing)) continue;
    named.insert(outline_.KeyOf(entry.destination));
    TableResult& result =
        results.emplace_back(TableResult{entry.destination.Display(), ResultOf(entry)});
    if (entry.treatment.fills) result.detail = Count(entry.size.rows, "row") + " to load";
  }
  for (const Thing& thing : Doomed()) {
    if (!named.contains(outline_.KeyOf(thing)))
      results.push_back({thing.Display(), kWouldDrop, "with its database"});
  }
  return results;
}

void Drop(Tracker& tracker, Connection& connection, const Thing& thing) {
  if (thing.kind) return DropObject(tracker, connection, thing.AsObject());
  connection.Execute("DROP TABLE IF EXISTS " + thing.name.Quoted());
}

}  // namespace headroom
