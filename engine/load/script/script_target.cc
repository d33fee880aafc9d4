#include "engine/load/script/script_target.h"

#include <algorithm>

#include "engine/load/checks/preflight.h"
#include "engine/load/checks/rehearsal.h"
#include "engine/load/loader/loader.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/plan/definitions/object_statement.h"
#include "engine/load/plan/script/script_decisions.h"
#include "engine/load/target/table_setup.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/syntax/definitions.h"
#include "engine/sql/syntax/table_parts.h"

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

// Returns whether a foreign key has a name for its index, or says RESTRICT.
bool SpellsOutForeignKey(const Tokens& alter) {
  return std::ranges::adjacent_find(
             alter,
             [](const Token& word, const Token& next) {
               return next.Is("RESTRICT") ||
                      (word.Is("FOREIGN") && next.Is("KEY") && (&next + 1)->IsName());
             }) != alter.end() &&
         HasWord(alter, {"REFERENCES"});
}

}  // namespace

ScriptTarget::ScriptTarget(Attempt& attempt, ServerLink& link, Outline& outline)
    : attempt_(attempt),
      link_(link),
      options_(attempt.request().import),
      outline_(outline),
      connection_(link.ConnectAside(attempt.stop())),
      fit_(link.dialect(), options_.collations, {}),
      rules_(*connection_, link.traits()),
      defaults_to_innodb_(connection_->Integer("SELECT @@default_storage_engine = 'InnoDB'") == 1) {
  ClearCache();
}

TableStatement ScriptTarget::PlaceCreate(std::string_view create, const Script& script,
                                         const ScriptEntry& entry) const {
  return PlaceCreateTable(create, script.statement().objects[0].name, entry, outline_.renamer(),
                          options_);
}

FittedDefinition ScriptTarget::Define(const ScriptEntry& entry, const Script& script) {
  FittedDefinition definition = fit_.Table(*connection_, Join(script.statement().tokens));
  definition.create = PlaceCreate(definition.create, script, entry).sql;
  return definition;
}

TableStatement ScriptTarget::PlaceAlter(const ScriptEntry& entry, const Script& script) const {
  const Statement& statement = script.statement();
  Tokens tokens = statement.tokens;
  MapCollations(tokens, options_.collations);
  TableStatement placed =
      PlaceTable(std::move(tokens), statement.name_at, statement.objects[0].name, entry,
                 outline_.renamer(), options_);
  if (!link_.traits().respells_foreign_keys || !script.settings().checks_foreign_keys())
    return placed;
  // With the checks on, as the file has them, the server would copy the table.
  tokens = Tokenize(placed.sql, script.settings().sql_mode());
  const auto add = std::ranges::find_if(tokens, [](const Token& each) { return each.Is("ADD"); });
  if (add != tokens.end() && SpellsOutForeignKey(tokens)) {
    add->text = "ALGORITHM=COPY, ADD";
    placed.sql = Join(tokens);
  }
  return placed;
}

// Beside its original, a table can share no trigger's name with it.
ObjectStatement ScriptTarget::PlaceObject(const Script& script) {
  const SchemaObject& source = script.statement().objects[0];
  SchemaObject destination = outline_.DestinationOf(source);
  if (destination.table != source.table) {
    const std::optional<SchemaObject> existing = Find(destination);
    if (existing && !EqualsIgnoringCase(existing->table, destination.table))
      destination.name.table = NameOnCopy(source.name.table, source.table, destination.table);
  }
  return ObjectStatement::For(script.statement().tokens, source.AsObject(), destination.AsObject(),
                              outline_.renamer(), options_);
}

std::string ScriptTarget::DefineDatabase(const std::string& name, const std::string& options) {
  return fit_.Database(*connection_, "CREATE DATABASE IF NOT EXISTS " + QuoteName(name) + options)
      .create;
}

std::string ScriptTarget::RedefineDatabase(const std::string& name, const std::string& options) {
  Tokens tokens = Tokenize(DefineDatabase(name, options));
  const bool has_defaults = HasWord(tokens, {"CHARACTER", "CHARSET", "COLLATE"});
  tokens.erase(tokens.begin(), std::ranges::find(tokens, "EXISTS", &Token::text) + 1);
  std::string alter = "ALTER DATABASE" + Join(tokens);
  if (has_defaults) return alter;
  return alter + "\nCOLLATE " + QuoteName(connection_->FirstRow("SELECT @@collation_server").at(0));
}

void ScriptTarget::Examine(const Script& script) {
  const Statement& statement = script.statement();
  if (statement.verb == Verb::kCreateDatabase && outline_.Wants(statement.verb))
    ExamineDatabase(statement);
  ScriptEntry* entry = statement.objects.empty() ? nullptr : outline_.Find(statement.objects[0]);
  if (entry == nullptr || !entry->selected) return;
  if (statement.verb == Verb::kAlter && !entry->source.kind) {
    const TableStatement placed = PlaceAlter(*entry, script);
    placed.AddTo(*entry);
    entry->outside.insert(entry->outside.end(), placed.outside.begin(), placed.outside.end());
  }
  if (statement.verb != Verb::kCreate) return;
  entry->obstacle.reset();
  entry->losses.clear();
  entry->outside.clear();
  entry->error_if_created.reset();
  entry->error_if_existing.reset();
  entry->destination.kind ? ExamineObject(*entry, script) : ExamineTable(*entry, script);
}

void ScriptTarget::ExamineDatabase(const Statement& statement) {
  if (!outline_.filter().MayMatch(statement.database)) return;
  const std::string name = outline_.renamer().Database(statement.database);
  const bool is_made_anew = !KeepsDefinitions(options_.if_exists) &&
                            outline_.dropped_databases().contains(statement.database);
  if (is_made_anew || !std::ranges::binary_search(ListDatabases(*connection_), name))
    RequireCollation(*connection_, name,
                     DefineDatabase(name, statement.TextFrom(statement.name_at)));
}

void ScriptTarget::ExamineObject(ScriptEntry& entry, const Script& script) {
  if (options_.if_exists == IfExists::kSwap && FollowsExchange(entry.source.kind)) return;
  if (!Holds(link_.traits(), entry.source.AsObject().kind)) {
    entry.obstacle = entry.source.Omitted(kNotSupported);
    return;
  }
  const ObjectStatement statement = PlaceObject(script);
  entry.PlaceAt(SchemaObject::Of(statement.object), options_.if_exists);
  if (const std::optional<Omission> outside = FindOutside(*connection_, statement))
    entry.outside = {*outside};
  entry.error_if_created = ErrorOf([&] { rules_.RequireDefiner(statement); });
  if (const std::string why = rules_.WhyRefused(statement); !why.empty())
    entry.obstacle = entry.destination.Omitted(why);
}

void ScriptTarget::ExamineTable(ScriptEntry& entry, const Script& script) {
  FittedDefinition definition = fit_.Table(*connection_, Join(script.statement().tokens));
  TableStatement placed = PlaceCreate(definition.create, script, entry);
  placed.AddTo(entry);
  entry.outside = std::move(placed.outside);
  definition.create = std::move(placed.sql);
  entry.shape = ShapeOf(SplitTable(script.statement().tokens), 0);
  if (EngineOf(definition.create).empty() &&
      (!defaults_to_innodb_ || script.settings().values().contains("default_storage_engine")))
    entry.in_any_order = false;
  const auto check = [&](DefinitionUse use) {
    DefinitionCheck found = CheckDefinition(attempt_, link_, *connection_, definition,
                                            entry.source.name, entry.load_name, use);
    entry.obstacle = std::move(found.whole);
    if (entry.obstacle)
      entry.obstacle->why += fmt::format(", in the file's line {}", script.line());
    entry.losses = std::move(found.parts);
  };
  const std::optional<SchemaObject> existing = Find(entry.Loaded());
  if (!existing || existing->kind || ForLoadedTable(options_.if_exists) == IfExists::kReplace)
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
  if (options_.if_exists == IfExists::kSwap && FollowsExchange(entry.source.kind))
    return entry.Skip();
  const TableName& name = entry.load_name;
  const std::optional<SchemaObject> existing = Find(entry.Loaded());
  TableFacts facts;
  if (existing && !existing->kind)
    facts = {.empty = IsEmpty(*connection_, entry), .transactional = *tables_->Find(name)};
  DecideEntry(entry, existing, facts, options_.if_exists);
  if (entry.ownership != Ownership::kExisting || existing->kind || !entry.changes.fills) return;
  RequireNoSession(entry);
  // A file that defines the table has the triggers' effects in its rows already.
  CheckKeptTable(attempt_, link_, *connection_, entry,
                 entry.action != TableAction::kTruncate || !entry.created);
  if (options_.if_duplicate != IfDuplicate::kFail)
    HandleDuplicates(options_, *connection_, entry,
                     DescribeColumns(*connection_, link_.dialect(), name).ColumnNames());
}

// The rows are sent without the file's variables, and with foreign keys unchecked.
void ScriptTarget::RequireNoSession(const ScriptEntry& table) {
  const TableName& name = table.load_name;
  const auto refuse_if_any = [&](int64_t line, std::string_view rows, std::string_view what,
                                 std::string_view fix) {
    if (line == 0 || connection_
                         ->FirstRow("SELECT 1 FROM information_schema." +
                                    fmt::format(fmt::runtime(rows), QuoteString(name.database),
                                                QuoteString(name.table)) +
                                    " LIMIT 1")
                         .empty())
      return;
    throw Error(Reason::kUnsupportedDump,
                "nothing was changed, because the rows for {} in line {} {}; {}, or run the file "
                "with the mysql client",
                name.Display(), line, what, fix);
  };
  if (link_.traits().stored_programs) {
    refuse_if_any(table.line_after_variable,
                  "TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} AND EVENT_OBJECT_TABLE = {} AND "
                  "EVENT_MANIPULATION = 'INSERT' AND ACTION_STATEMENT REGEXP '@|CALL[[:space:]]'",
                  "meet a trigger that may read the file's variables", "take out their SET");
  }
  refuse_if_any(table.line_of_checked_replace,
                "REFERENTIAL_CONSTRAINTS WHERE UNIQUE_CONSTRAINT_SCHEMA = {} AND "
                "REFERENCED_TABLE_NAME = {} AND DELETE_RULE IN ('CASCADE', 'SET NULL')",
                "are a REPLACE, which may cascade",
                "put SET foreign_key_checks = 0 first to keep the children");
}

// A trigger that the file creates again has an entry, for which ifExists decides.
void ScriptTarget::RequireDroppedTriggersGone() {
  if (KeepsDefinitions(options_.if_exists) || !link_.traits().stored_programs) return;
  for (const auto& [key, dropped] : outline_.dropped_triggers()) {
    const auto& [trigger, line] = dropped;
    if (outline_.Find(trigger) != nullptr) continue;
    const std::optional<SchemaObject> existing = Find(outline_.DestinationOf(trigger));
    if (!existing || !outline_.IsSelected({trigger.kind, trigger.name, existing->table})) continue;
    // It goes with its table.
    const ScriptEntry* table = outline_.Find({.name = {trigger.name.database, existing->table}});
    if (table != nullptr && table->changes.defines) continue;
    throw Error(Reason::kTableExists,
                "nothing was changed, because line {} drops {}, which is not the file's own; drop "
                "it yourself, or take that line out",
                line, existing->Display());
  }
}

void ScriptTarget::DecideAll(std::span<ScriptEntry* const> entries, bool is_whole) {
  if (is_whole) RequireDroppedTriggersGone();
  Obstacles obstacles;
  const bool skips_outside = options_.outside_references == OutsideReferences::kSkip;
  for (ScriptEntry* entry : entries) {
    if (!entry->source.kind || entry->outside.empty() || !skips_outside) continue;
    obstacles.Add({.outside = std::exchange(entry->outside, {})});
    entry->Skip();
  }
  obstacles.unsupported =
      ResolveEntries(outline_, entries, std::bind_front(&ScriptTarget::Decide, this));
  bool has_tables = false;
  bool keeps_some = false;
  for (ScriptEntry* entry : entries) {
    if (entry->ownership == Ownership::kCreated ||
        (entry->ownership == Ownership::kExisting && !entry->changes.defines))
      obstacles.Add({.outside = std::exchange(entry->outside, {})});
    if (!entry->selected || entry->source.kind) continue;
    has_tables = true;
    keeps_some = keeps_some || !entry->left_out;
  }
  Accept(attempt_, obstacles, has_tables && !keeps_some && is_whole);
}

std::vector<SchemaObject> ScriptTarget::ObjectsToDrop() {
  std::map<Outline::Key, SchemaObject> to_drop;
  for (const ScriptEntry& entry : outline_.entries()) {
    if (entry.action == TableAction::kReplace &&
        !(entry.created && IsReplacedInPlace(entry.source.kind)))
      to_drop[outline_.KeyOf(*entry.existing)] = *entry.existing;
  }
  // In a database that the file drops, this drops all that the filter selects and that the file
  // could not have put elsewhere.
  for (const std::string& source : outline_.dropped_databases()) {
    if (options_.if_exists != IfExists::kReplace || !outline_.filter().MayMatch(source)) continue;
    const std::string database = outline_.renamer().Database(source);
    std::vector<SchemaObject> objects;
    for (const Table& table : ListTablesIn(*connection_, database)) {
      if (!table.IsHeadrooms()) objects.push_back({.name = table.name});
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
  // The tables go last, since the account may yet be denied an object that another has defined.
  std::vector<SchemaObject> objects = ObjectsToDrop();
  std::stable_partition(objects.begin(), objects.end(), [](const SchemaObject& object) {
    return object.kind && object.table.empty();
  });
  for (const SchemaObject& object : objects) Drop(connection, link_.dialect(), object);
  for (const ScriptEntry& entry : outline_.entries()) {
    if (entry.action == TableAction::kTruncate)
      ExecuteIn(connection, link_.dialect(), entry.load_name.database,
                "TRUNCATE TABLE " + entry.load_name.Quoted());
  }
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
  for (const ScriptEntry& entry : outline_.entries()) {
    if (entry.ownership == Ownership::kSkipped || (!entry.created && !entry.existing)) continue;
    const bool dropped = entry.action == TableAction::kReplace && !entry.created;
    TableResult& result = results.emplace_back(
        TableResult{entry.destination.Display(), dropped ? kWouldDrop : DryRunResultOf(entry)});
    if (entry.changes.fills) result.detail = Count(entry.size.rows, "row") + " to load";
  }
  return results;
}

std::vector<TableResult> ScriptTarget::DroppedWithDatabases() {
  std::set<Outline::Key> named;
  for (const ScriptEntry& entry : outline_.entries()) named.insert(outline_.KeyOf(entry.Loaded()));
  std::vector<TableResult> results;
  for (const SchemaObject& object : ObjectsToDrop()) {
    if (!named.contains(outline_.KeyOf(object)))
      results.push_back({object.Display(), kWouldDrop, "with its database"});
  }
  return results;
}

void Drop(Connection& connection, const Dialect& dialect, const SchemaObject& object) {
  if (object.kind) return DropObject(connection, dialect, object.AsObject());
  ExecuteIn(connection, dialect, object.name.database,
            "DROP TABLE IF EXISTS " + object.name.Quoted());
}

}  // namespace headroom
