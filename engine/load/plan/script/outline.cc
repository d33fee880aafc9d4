#include "engine/load/plan/script/outline.h"

#include <algorithm>

#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/load/plan/import_checks.h"
#include "engine/sql/syntax/latin1.h"

namespace headroom {
namespace {

constexpr size_t kMostLeftOut = 20;

// Names are filtered, compared, and written into our own statements, as UTF-8.
void RequireReadable(const Settings& settings, const std::string& names) {
  if (settings.IsUtf8() && !IsUtf8(names)) {
    throw Error(Reason::kDumpDamaged,
                "a name is not UTF-8; convert the file to that, or begin it with its own character "
                "set, as in SET NAMES latin1");
  }
  if (settings.IsUtf8() || IsAscii(names)) return;
  throw Error(Reason::kUnsupportedDump,
              "a name is not ASCII, and the text here is {}; dump again with "
              "--default-character-set=utf8mb4",
              settings.charset());
}

// Returns whether a trigger or a function depends on its session, or takes rows away. A definer's
// host looks like a variable, but comes before the body. No INSERT sets off a trigger of DELETE.
bool DoesMoreThanRows(const Tokens& create) {
  auto token = create.begin();
  for (; token != create.end() && !token->IsOneOf({"EACH", "RETURNS"}); ++token) {
    if (token->Is("DELETE") && token[-1].IsOneOf({"BEFORE", "AFTER"}) && token[1].Is("ON"))
      return false;
  }
  return std::adjacent_find(token, create.end(), [](const Token& word, const Token& next) {
           return word.text.starts_with('@') || (word.Is("REPLACE") && !next.Is("(")) ||
                  word.IsOneOf({"CALL", "DELETE", "LAST_INSERT_ID", "ROW_COUNT", "FOUND_ROWS"}) ||
                  (word.IsName() && EqualsIgnoringCase(word.Name(), "AUTO_INCREMENT"));
         }) != create.end();
}

// A seeded RAND starts again with each statement, so its values depend on how rows are grouped.
bool HasSessionState(const Tokens& table) {
  return std::ranges::adjacent_find(table, [](const Token& word, const Token& next) {
           return word.text.starts_with('@') ||
                  (word.Is("RAND") && next.Is("(") && !(&next + 1)->Is(")"));
         }) != table.end();
}

void NoteSessionUse(const Script& script, ScriptEntry& table) {
  const Settings& settings = script.settings();
  if (table.line_after_variable == 0 && settings.has_own_variable())
    table.line_after_variable = script.line();
  if (table.line_of_checked_replace == 0 && script.statement().insert == "REPLACE" &&
      settings.checks_foreign_keys())
    table.line_of_checked_replace = script.line();
}

void MarkDropped(ScriptEntry& entry) {
  entry.created = entry.has_trigger = entry.has_primary_key = false;
  entry.size = {};
  entry.foreign_keys.clear();
  entry.checks.clear();
}

}  // namespace

Outline::Outline(const std::vector<std::string>& tables, const ImportOptions& options,
                 bool ignores_case, Bytes memory)
    : options_(options),
      filter_(tables),
      renamer_(options_.rename),
      ignores_case_(ignores_case),
      memory_(memory) {}

bool Outline::Wants(Verb verb) const {
  return options_.content != (IsAboutData(verb) ? Content::kSchema : Content::kData);
}

void Outline::Note(const Script& script) {
  const Statement& statement = script.statement();
  for (const std::string& phrase : statement.left_out) {
    if (left_out_.size() < kMostLeftOut) left_out_.insert(phrase);
  }
  if (!statement.database.empty()) {
    RequireReadable(script.settings(), statement.database);
    if (databases_.insert(statement.database).second) Charge(kKiB);
  }
  if (statement.or_replace && statement.objects.empty() && Wants(statement.verb) &&
      !EntriesIn(statement.database).empty())
    throw Error(Reason::kUnsupportedDump,
                "a database that replaces the file's own is no part of a dump");
  if (statement.verb == Verb::kDropDatabase && Wants(statement.verb)) {
    dropped_databases_.insert(statement.database);
    for (ScriptEntry* entry : EntriesIn(statement.database)) MarkDropped(*entry);
  }
  if (statement.verb == Verb::kCreateDatabase) created_databases_[statement.database] = 0;
  if (statement.verb == Verb::kDropDatabase && created_databases_.contains(statement.database))
    created_databases_[statement.database] = script.line();
  for (const SchemaObject& object : statement.objects) Note(script, object);
  const SessionVariables& settings = script.settings().values();
  if (statement.verb == Verb::kInsert && settings.contains(kTimeZone))
    time_zone_ = settings.at(kTimeZone);
  if (!options_.collations.empty() && statement.verb != Verb::kInsert) {
    collations_.merge(CollationsIn(statement.tokens));
    collations_.insert(settings.at(kCollation));
  }
  if (statement.verb == Verb::kCreateDatabase) Charge(std::ssize(Join(statement.tokens)));
}

void Outline::Charge(Bytes bytes) {
  held_ += bytes;
  if (held_ <= memory_) return;
  throw Error(Reason::kMemoryLimitTooSmall,
              "the job's memory holds no more than the {} tables and other objects up to here; "
              "raise its limit",
              entries_.size());
}

void Outline::Note(const Script& script, const SchemaObject& object) {
  const Statement& statement = script.statement();
  if (script.settings().IsUtf8()) RequireReadable(script.settings(), object.name.Quoted());
  const bool wanted = Wants(statement.verb);
  if (!wanted && statement.verb != Verb::kCreate) return;
  // Until its CREATE, nothing says which table a trigger is of.
  if (statement.verb == Verb::kDrop && object.kind == ObjectKind::kTrigger &&
      Find(object) == nullptr) {
    if (dropped_triggers_.try_emplace(KeyOf(object), object, script.line()).second) Charge(kKiB);
    return;
  }
  ScriptEntry& entry = FindOrAdd(object);
  if (entry.selected)
    RequireReadable(script.settings(), object.name.Quoted() + entry.destination.name.Quoted());
  if (entry.selected && wanted) RequireDumpShaped(script, entry);
  if (!object.kind) NoteLinks(statement.tokens, object);
  if (!object.kind && (statement.verb == Verb::kCreate || statement.verb == Verb::kAlter)) {
    // Without a primary key, rows get a new column's ids in the order of their arrival.
    const bool numbers_rows = entry.size.rows > 0 && !entry.has_primary_key &&
                              HasWord(statement.tokens, {"AUTO_INCREMENT", "SERIAL"});
    entry.in_any_order = entry.in_any_order && options_.if_duplicate == IfDuplicate::kFail &&
                         TakesRowsInAnyOrder(statement.tokens) && !numbers_rows;
    entry.has_primary_key =
        !statement.destroys && (entry.has_primary_key || HasWord(statement.tokens, {"PRIMARY"}));
  }
  if (statement.verb == Verb::kAlter && IsLinked(entry)) alters_linked_ = true;
  if (object.kind == ObjectKind::kView && HasWord(statement.tokens, {"INDEX", "KEY"}))
    names_indexes_ = true;
  if (!script.settings().checks_foreign_keys() &&
      (statement.verb == Verb::kInsert || entry.size.rows > 0))
    checks_foreign_keys_ = false;
  entry.changed_at = script.step();
  TableChanges& changes = entry.changes;
  switch (statement.verb) {
    case Verb::kCreate:
      entry.source = object;
      entry.PlaceAt(DestinationOf(object), options_.if_exists);
      entry.countable =
          entry.countable && !entry.created &&
          (object.kind || !EqualsIgnoringCase(EngineOf(Join(statement.tokens)), "BLACKHOLE"));
      entry.created = true;
      entry.created_at = script.step();
      changes.defines = wanted;
      if (ScriptEntry* table = TableOf(entry)) table->has_trigger = true;
      if (object.kind == ObjectKind::kTrigger || object.kind == ObjectKind::kFunction)
        has_active_program_ = has_active_program_ || DoesMoreThanRows(statement.tokens);
      if (!wanted) changes.fills = !object.kind;  // It counts as filled, even if it gets no rows.
      break;
    case Verb::kDrop:
      changes.defines = true;
      if (Drops(object, entry.source)) MarkDropped(entry);
      break;
    case Verb::kAlter:
      changes.alters = true;
      changes.expects = changes.expects || !statement.SaysIfExists();
      changes.destroys = changes.destroys || statement.destroys;
      if (statement.destroys && Contains(ToLower(Join(statement.tokens)), "partition"))
        entry.countable = false;
      break;
    case Verb::kEmpty:
      entry.size = {};
      [[fallthrough]];
    case Verb::kInsert:
      changes.fills = true;
      fires_triggers_ = fires_triggers_ || entry.has_trigger;
      if (statement.verb == Verb::kInsert) NoteSessionUse(script, entry);
      if ((statement.verb == Verb::kInsert && statement.insert != "INSERT") ||
          script.settings().InsertsHistory())
        entry.countable = false;
      break;
    default:
      changes.alters = changes.expects = true;
  }
}

void Outline::NoteLinks(const Tokens& tokens, const SchemaObject& child) {
  for (size_t at = 1; at < tokens.size(); ++at) {
    if (!tokens[at - 1].Is("REFERENCES")) continue;
    const std::vector<std::string> path = PathAt(tokens, at);
    if (path.empty()) continue;
    const SchemaObject parent{
        .name = {path.size() > 1 ? path[0] : child.name.database, path.back()}};
    for (const SchemaObject& table : {child, parent}) {
      if (links_.try_emplace(KeyOf(table)).second) Charge(kKiB / 2);
    }
    const size_t column = at + 2 * path.size();
    if (column < tokens.size()) links_[KeyOf(parent)].insert(ToLower(tokens[column].Name()));
  }
}

std::set<std::string> Outline::ReferencedColumns(const ScriptEntry& table) const {
  return IsLinked(table) ? links_.at(KeyOf(table.source)) : std::set<std::string>();
}

// A DELETE that passes finds no rows, and so need not run.
void Outline::RequireDumpShaped(const Script& script, const ScriptEntry& table) const {
  const Statement& statement = script.statement();
  const auto refuse_if = [](bool condition, std::string_view what) {
    if (condition) throw Error(Reason::kUnsupportedDump, "{} is no part of a dump", what);
  };
  refuse_if(!statement.objects[0].kind && HasWord(statement.tokens, {"UNION"}), "a MERGE table");
  refuse_if(!statement.objects[0].kind && HasSessionState(statement.tokens),
            "a definition with a variable or a seeded RAND");
  refuse_if(statement.verb == Verb::kCreate && statement.objects[0].kind &&
                statement.objects[0].kind != ObjectKind::kSequence &&
                script.settings().has_database_collation(),
            "a view or a stored program after SET CHARACTER SET");
  refuse_if(statement.verb == Verb::kCreate && !table.created && table.size.rows > 0,
            "a table that is created after its rows");
  refuse_if(statement.verb == Verb::kCreate && table.created_at == 0 && table.changes.expects &&
                !KeepsDefinitions(options_.if_exists),
            "a table that is created after its ALTER");
  refuse_if(statement.verb == Verb::kCreate && table.created && !statement.objects[0].kind &&
                HasWord(statement.tokens, {"REFERENCES"}),
            "a second definition of a table, with a foreign key,");
  refuse_if(statement.or_replace && table.created, "a table that replaces the file's own");
  refuse_if(statement.verb == Verb::kCreate && table.created &&
                table.source.kind != statement.objects[0].kind,
            "a second kind of object under one name");
  const bool checks_keys = script.settings().checks_foreign_keys();
  refuse_if(statement.tokens[0].IsOneOf({"TRUNCATE", "DROP"}) && statement.verb != Verb::kAlter &&
                checks_keys && table.size.rows > 0 && !ReferencedColumns(table).empty(),
            "the removal of a parent's rows with foreign key checks on");
  if (!IsAboutData(statement.verb)) return;
  refuse_if(table.source.kind == ObjectKind::kView, "a change of a view's rows");
  refuse_if(statement.tokens[0].Is("DELETE") && (table.size.rows > 0 || fires_triggers_),
            "a DELETE after rows");
  if (statement.verb != Verb::kInsert) return;
  refuse_if(statement.insert != "INSERT" && IsLinked(table) && checks_keys,
            statement.insert + " with foreign key checks on");
  if (!table.has_trigger) return;
  refuse_if(has_active_program_ || statement.insert == "REPLACE",
            "a row for a trigger, which may depend on the session or delete rows,");
  refuse_if(checks_keys && !links_.empty(), "a row for a trigger with foreign key checks on");
}

ScriptEntry& Outline::FindOrAdd(const SchemaObject& source) {
  ScriptEntry*& entry = by_source_[KeyOf(source)];
  if (entry != nullptr) return *entry;
  entry = &entries_.emplace_back();
  entry->index = entries_.size() - 1;
  entry->source = source;
  entry->PlaceAt(DestinationOf(source), options_.if_exists);
  entry->selected = IsSelected(source);
  databases_.insert(source.name.database);
  Charge(kEntryCost);
  if (!entry->selected) return *entry;
  RequireRoomFor(entry->destination.name, {.schema = options_.checkpoint_schema});
  if (!destinations_.insert(KeyOf(entry->destination)).second) {
    throw Error(Reason::kInvalidSpec, "two tables would both become {}; change the renames",
                entry->destination.Display());
  }
  return *entry;
}

ScriptEntry* Outline::Find(const SchemaObject& source) {
  const auto found = by_source_.find(KeyOf(source));
  return found == by_source_.end() ? nullptr : found->second;
}

std::vector<ScriptEntry*> Outline::EntriesIn(const std::string& source_database) {
  const Key first = KeyOf({.name = {source_database, ""}});
  std::vector<ScriptEntry*> entries;
  for (auto at = by_source_.lower_bound(first);
       at != by_source_.end() && std::get<0>(at->first) == std::get<0>(first); ++at) {
    entries.push_back(at->second);
  }
  return entries;
}

std::vector<TableName> Outline::Relations() const {
  std::vector<TableName> names;
  for (const ScriptEntry& entry : entries_) {
    if (entry.source.IsRelation()) names.push_back(entry.source.name);
  }
  return names;
}

// The regrouped way drops only what is in such a database.
void Outline::RequireDatabasesKept(const std::string& file) const {
  for (const auto& [name, dropped_at] : created_databases_) {
    if (dropped_at == 0) continue;
    throw AtLine(
        {Reason::kUnsupportedDump, "a DROP of the file's own database is no part of a dump"}, file,
        dropped_at);
  }
}

void Outline::RequireRenamesUsed() const {
  renamer_.RequireAllUsed({databases_.begin(), databases_.end()}, Relations());
}

void Outline::RequireMatches() const {
  const bool has_program = std::ranges::any_of(entries_, [](const ScriptEntry& entry) {
    return entry.selected && !entry.source.IsRelation();
  });
  headroom::RequireMatches({databases_.begin(), databases_.end()}, Relations(), has_program,
                           filter_, renamer_);
  RequireCollationsUsed(options_.collations, collations_);
  RequireDefaultDatabaseUsed();
}

// A file that names its own databases would go into the very ones that the option was meant to
// spare.
void Outline::RequireDefaultDatabaseUsed() const {
  const std::string& wanted = options_.default_database;
  if (wanted.empty() || databases_.contains(wanted)) return;
  throw Error(Reason::kInvalidSpec,
              "defaultDatabase (-D) does nothing, because the file names its own databases: {}; "
              "choose another with rename (--rename OLD=NEW)",
              ListSome({databases_.begin(), databases_.end()}));
}

Outline::Key Outline::KeyOf(const SchemaObject& object) const {
  const auto& [database, name] = object.name;
  return {ignores_case_ ? ToLower(database) : database,
          object.IsRelation() ? std::nullopt : object.kind,
          ignores_case_ || !object.IsRelation() ? ToLower(name) : name};
}

// No pattern matches bytes that are not UTF-8. As latin1, any bytes are characters.
bool Outline::IsSelected(const SchemaObject& source) const {
  Object object = source.AsObject();
  for (std::string* name : {&object.name.database, &object.name.table, &object.table}) {
    if (!IsUtf8(*name)) *name = Latin1ToUtf8(*name);
  }
  return headroom::IsSelected(object, filter_);
}

SchemaObject Outline::DestinationOf(const SchemaObject& source) const {
  const Object moved = renamer_.Destination(source.AsObject());
  return {source.kind, moved.name, moved.table};
}

}  // namespace headroom
