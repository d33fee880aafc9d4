#include "engine/replay/restored_schema.h"

#include <algorithm>
#include <utility>

#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/plan/definitions/object_statement.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

using Verb = binlog::Statement::Verb;

[[noreturn]] void Stop(const binlog::Statement& statement, const TableName& name,
                       std::string_view why) {
  throw Impassable{fmt::format("{} {}, {}", statement.what,
                               name.table.empty() ? name.database : name.Display(), why)};
}

void PutName(Tokens& tokens, const binlog::Statement::Named& named, const TableName& name) {
  ReplacePath(tokens, named.at, PathAt(tokens, named.at).size(), name.Quoted());
}

std::optional<Omit> OmitOf(ObjectKind kind) {
  if (kind == ObjectKind::kSequence || kind == ObjectKind::kPolicy) return std::nullopt;
  if (kind == ObjectKind::kView) return Omit::kViews;
  if (kind == ObjectKind::kTrigger) return Omit::kTriggers;
  return kind == ObjectKind::kEvent ? Omit::kEvents : Omit::kRoutines;
}

// Returns whether it adds a column whose values follow from chance, the session or the rows' order.
bool FillsAtRandom(const Tokens& alter) {
  bool adds = false;
  for (size_t at = 1; at + 1 < alter.size(); ++at) {
    const Token& token = alter[at];
    const Token& next = alter[at + 1];
    if (token.IsOneOf({"ADD", "MODIFY", "CHANGE", "ALTER"})) adds = token.Is("ADD");
    const bool calls =
        next.Is("(") && token.IsOneOf({"UUID", "UUID_SHORT", "UUID_v4", "UUID_v7", "SYS_GUID",
                                       "RAND", "RANDOM_BYTES", "SYSDATE", "NEXTVAL", "DATABASE",
                                       "SCHEMA", "USER", "CONNECTION_ID"});
    const bool counts =
        (token.Is("AUTO_INCREMENT") && !next.Is("=") && !ParseInteger(next.text)) ||
        (token.Is("SERIAL") && !alter[at - 1].IsOneOf({"ADD", "COLUMN", "(", ","})) ||
        (token.Is("NEXT") && next.Is("VALUE"));
    if (adds && (calls || counts)) return true;
  }
  return false;
}

// Returns whether a CREATE has IF NOT EXISTS before its name.
bool MayExistAlready(const Tokens& tokens, const binlog::Statement& statement) {
  return statement.verb == Verb::kCreate && tokens[statement.names[0].at - 1].Is("EXISTS");
}

}  // namespace

RestoredSchema::RestoredSchema(const Manifest& manifest, const TableFilter& filter,
                               const ImportOptions& options, Lookups lookups,
                               const Cascades::ReadReferences& read)
    : manifest_(manifest),
      filter_(filter),
      dumped_(manifest.filter.value_or(std::vector<std::string>())),
      options_(options),
      renamer_(options.rename),
      lookups_(std::move(lookups)),
      swaps_(options.if_exists == IfExists::kSwap) {
  std::set<TableName> tables;
  for (const DumpedTable& table : manifest.tables) {
    if (filter.Matches(table.name)) Add({.name = *tables.insert(table.name).first});
  }
  for (const DumpedObject& dumped : manifest.objects) {
    if (IsSelected(dumped.object, filter)) Add(SchemaObject::Of(dumped.object));
  }
  additions_.clear();
  has_begun_ = true;
  cascades_ = Cascades(tables, read);
}

RestoredSchema::ProgramKey RestoredSchema::KeyOf(const Object& program) {
  const bool minds_case = program.kind == ObjectKind::kTrigger;
  return {program.kind,
          {program.name.database, minds_case ? program.name.table : ToLower(program.name.table)}};
}

// Imports and restore tests on the source keep their own tables, and an earlier restore may have
// made the very copy that this one replaces.
bool RestoredSchema::IsSetAside(const std::string& name) const {
  if (std::ranges::count(manifest_.databases, name, &DumpedDatabase::name) > 0) return false;
  return name.starts_with(ImportOptions().checkpoint_schema) ||
         name == options_.checkpoint_schema ||
         std::ranges::any_of(manifest_.databases, [&](const DumpedDatabase& database) {
           return renamer_.Database(database.name) == name;
         });
}

// A dump that does not say what it selected stands for its own databases.
bool RestoredSchema::Selects(const TableName& name) const {
  return !IsSetAside(name.database) && filter_.Matches(name) && dumped_.Matches(name) &&
         (manifest_.filter ||
          std::ranges::count(manifest_.databases, name.database, &DumpedDatabase::name) > 0);
}

bool RestoredSchema::SelectsWhole(const std::string& database) const {
  return !IsSetAside(database) && filter_.MatchesWhole(database) &&
         dumped_.MatchesWhole(database) &&
         (manifest_.filter ||
          std::ranges::count(manifest_.databases, database, &DumpedDatabase::name) > 0);
}

bool RestoredSchema::Selects(const Object& object) const {
  if (const auto omit = OmitOf(object.kind); omit && std::ranges::count(manifest_.omit, *omit) > 0)
    return false;
  if (object.kind == ObjectKind::kTrigger)
    return Selects(TableName{object.name.database, object.table});
  return IsStoredProgram(object.kind) ? SelectsWhole(object.name.database) : Selects(object.name);
}

bool RestoredSchema::Has(const Object& object) const {
  return IsStoredProgram(object.kind) ? programs_.contains(KeyOf(object))
                                      : relations_.contains(object.name);
}

TableName RestoredSchema::LoadName(const TableName& source) const {
  return swaps_ ? ShadowOf(renamer_.Table(source)) : renamer_.Table(source);
}

void RestoredSchema::Add(const SchemaObject& source) {
  if (source.IsRelation()) {
    relations_[source.name] = source.kind;
  } else {
    programs_[KeyOf(source.AsObject())] = source.AsObject();
  }
  const SchemaObject destination = source.kind
                                       ? SchemaObject::Of(renamer_.Destination(source.AsObject()))
                                       : SchemaObject{.name = renamer_.Table(source.name)};
  const std::string_view space = source.IsRelation() ? "" : source.Noun();
  const auto [entry, is_new] =
      ever_had_.try_emplace(fmt::format("{} {}", space, destination.name.Quoted()), source.name);
  if (is_new) additions_.push_back(destination);
  // The import refuses such a clash within the dump.
  if (entry->second == source.name || !has_begun_) return;
  throw Impassable{
      fmt::format("a new {}, which would get the name that rename gives {}; choose another",
                  source.name.Display(), entry->second.Display())};
}

void RestoredSchema::Move(const TableName& from, const TableName& to) {
  const std::optional<ObjectKind> kind = relations_.extract(from).mapped();
  Add({kind, to});
  cascades_.Rename(from, to);
  changed_.insert(to);
  for (auto& [key, program] : programs_) {
    if (TableName{program.name.database, program.table} == from) program.table = to.table;
  }
}

Definition RestoredSchema::Drop(const SchemaObject& source) {
  TableName name = renamer_.Table(source.name);
  if (source.IsRelation()) {
    relations_.erase(source.name);
    std::erase_if(programs_, [&](const auto& entry) {
      return TableName{entry.second.name.database, entry.second.table} == source.name;
    });
  } else {
    programs_.erase(KeyOf(source.AsObject()));
    name = renamer_.Destination(source.AsObject()).name;
  }
  return {fmt::format("DROP {} IF EXISTS {}", source.Noun(), name.Quoted()), name.database};
}

std::optional<RowTarget> RestoredSchema::Place(const TableName& table, binlog::Change change,
                                               bool checked_keys) {
  if (IsSetAside(table.database)) return std::nullopt;
  if (const auto child = checked_keys ? cascades_.LostTo(table, change) : std::nullopt) {
    throw Impassable{fmt::format(
        "a change to {}, which may cascade to {} through a table that is not restored; dump and "
        "restore that table's parents too",
        table.Display(), child->Display())};
  }
  const auto relation = relations_.find(table);
  if (relation == relations_.end()) {
    if (!Selects(table)) return std::nullopt;
    throw Impassable{fmt::format("a change to {}, which the dump lacks; leave it out with tables",
                                 table.Display())};
  }
  const bool is_sequence = relation->second == ObjectKind::kSequence;
  if (is_sequence && swaps_) {
    throw Impassable{
        fmt::format("a use of the sequence {}, which a swap does not replace", table.Display())};
  }
  const RowTarget target{LoadName(table), checked_keys && cascades_.Spreads(table, change),
                         is_sequence};
  if (target.cascades) cascading_.insert(target.name);
  changed_.insert(table);
  return target;
}

std::set<TableName> RestoredSchema::Tables() const {
  std::set<TableName> tables;
  for (const auto& [name, kind] : relations_) {
    if (!kind) tables.insert(LoadName(name));
  }
  return tables;
}

std::vector<TableName> RestoredSchema::Changed() const {
  std::vector<TableName> tables;
  for (const auto& [name, kind] : relations_) {
    if (!kind && changed_.contains(name)) tables.push_back(LoadName(name));
  }
  return tables;
}

void RestoredSchema::RequireTable(const TableName& source, const Statement& statement) const {
  if (!relations_.contains(source))
    Stop(statement, statement.names[0].name,
         "which needs " + source.Display() + ", and that is not restored");
}

// A swap knows its tables, constraints and triggers from the dump alone.
void RestoredSchema::RequireInPlace(const Statement& statement, const TableName& source) const {
  if (swaps_)
    Stop(statement, source, "which a swap cannot follow; restore with rename or ifExists Replace");
}

// Names are compared and written as UTF-8, and the statement is sent as its client wrote it.
void RestoredSchema::RequireReadable(const binlog::Query& query, const Tokens& tokens,
                                     const std::string& sql) const {
  if (IsAscii(sql) && IsAscii(query.sql)) return;
  const std::string charset = lookups_.charset_of(query.client_collation);
  const auto is_plain = [](const Token& token) { return !token.IsName() || IsAscii(token.text); };
  if (charset.starts_with("utf8") ||
      ((charset == "latin1" || charset == "binary") && std::ranges::all_of(tokens, is_plain)))
    return;
  throw Impassable{
      fmt::format("a definition in the character set {}, whose names cannot be read "
                  "with certainty",
                  charset)};
}

std::vector<Definition> RestoredSchema::Apply(const binlog::Query& query, Tokens tokens,
                                              Statement statement) {
  const auto fold = [&](Statement::Named& named) {
    if (!statement.kind || !IsStoredProgram(*statement.kind))
      named.name = lookups_.fold(named.name);
    // Where the source ignores letter case, such a name would get past a rename.
    for (const DumpedDatabase& database : manifest_.databases) {
      if (EqualsIgnoringCase(database.name, named.name.database) &&
          std::ranges::count(manifest_.databases, named.name.database, &DumpedDatabase::name) == 0)
        Stop(statement, named.name, "whose database the dump spells in another letter case");
    }
  };
  std::ranges::for_each(statement.names, fold);
  if (statement.new_name) fold(*statement.new_name);
  if (statement.other) fold(*statement.other);
  const auto is_plain = [](const Statement::Named& named) { return IsAscii(named.name.Quoted()); };
  if (!std::ranges::all_of(statement.names, is_plain)) RequireReadable(query, tokens, "");

  const TableName& first = statement.names[0].name;
  const auto holds = [&](const auto& relation) {
    return relation.first.database == first.database;
  };
  if (MayExistAlready(tokens, statement) &&
      (statement.is_database ? std::ranges::any_of(relations_, holds)
                             : !statement.kind && relations_.contains(first)))
    return {};
  std::vector<Definition> definitions;
  if (statement.is_database) {
    definitions = ApplyToDatabase(tokens, statement);
  } else if (statement.verb == Verb::kDrop) {
    definitions = ApplyDrop(statement);
  } else if (statement.verb == Verb::kRename) {
    definitions = ApplyRename(statement);
  } else if (statement.kind) {
    definitions = ApplyToObject(query, tokens, statement);
  } else {
    definitions = ApplyToTable(tokens, statement);
  }
  if (!definitions.empty() && query.failed)
    Stop(statement, statement.names[0].name, "which failed at the source after some of its work");
  for (const Definition& definition : definitions)
    RequireReadable(query, Tokenize(definition.sql), definition.sql);
  return definitions;
}

// A database may hold more on the target than is restored, so it is never dropped.
std::vector<Definition> RestoredSchema::ApplyToDatabase(Tokens& tokens,
                                                        const Statement& statement) {
  const auto& [source, at] = statement.names[0];
  const std::string name = renamer_.Database(source.database);
  std::vector<Definition> definitions;
  if (statement.verb == Verb::kDrop || HasWord(tokens, {"REPLACE"})) {
    std::vector<SchemaObject> contents;
    for (const auto& [key, program] : programs_) contents.push_back(SchemaObject::Of(program));
    for (const auto& [relation, kind] : relations_) contents.push_back({kind, relation});
    for (const SchemaObject& each : contents) {
      if (each.name.database == source.database) definitions.push_back(Drop(each));
    }
  }
  const bool is_wanted = statement.verb == Verb::kCreate
                             ? !IsSetAside(source.database) && filter_.MayMatch(source.database) &&
                                   dumped_.MayMatch(source.database) && manifest_.filter
                             : statement.verb == Verb::kAlter && SelectsWhole(source.database);
  if (is_wanted) {
    const std::string options =
        Join({tokens.begin() + static_cast<ptrdiff_t>(at) + 1, tokens.end()});
    // The options may begin inside a comment that the server runs.
    const bool is_open = options.find("*/") < options.find("/*");
    const std::string rest = QuoteName(name) + (is_open ? " /*!" : "") + options;
    if (statement.verb == Verb::kCreate)
      definitions.push_back({"CREATE DATABASE IF NOT EXISTS " + rest});
    // One that was dropped and made again gets its new options.
    const bool alters =
        statement.verb == Verb::kAlter ||
        (SelectsWhole(source.database) && !HasWord(tokens, {"EXISTS"}) && tokens.size() > at + 2);
    if (alters) definitions.push_back({"ALTER DATABASE " + rest, name});
  }
  if (!definitions.empty()) RequireInPlace(statement, source);
  return definitions;
}

std::vector<Definition> RestoredSchema::ApplyDrop(const Statement& statement) {
  std::vector<Definition> definitions;
  for (const auto& [name, at] : statement.names) {
    SchemaObject source{statement.kind, name};
    if (!Has(source.AsObject())) continue;
    RequireInPlace(statement, name);
    // DROP TABLE passes over a view, and DROP VIEW over a table.
    if (source.IsRelation() &&
        (relations_.at(name) == ObjectKind::kView) != (source.kind == ObjectKind::kView))
      continue;
    if (!source.IsRelation()) source = SchemaObject::Of(programs_.at(KeyOf(source.AsObject())));
    if (source.kind == ObjectKind::kTrigger &&
        renamer_.Destination(source.AsObject()).table != source.table)
      Stop(statement, name, "which may have another name on its renamed table");
    definitions.push_back(Drop(source));
  }
  return definitions;
}

// Each pair is a step of its own, so that the catalog shows whether it was taken.
std::vector<Definition> RestoredSchema::ApplyRename(const Statement& statement) {
  std::vector<Definition> definitions;
  for (size_t i = 0; i + 1 < statement.names.size(); i += 2) {
    const TableName& from = statement.names[i].name;
    const TableName& to = statement.names[i + 1].name;
    if (cascades_.IsAncestor(from))
      Stop(statement, from, "from which changes cascade to a restored table");
    if (!relations_.contains(from) && !Selects(to)) continue;
    RequireTable(from, statement);
    if (!Selects(to))
      Stop(statement, from, "which gives it the name " + to.Display() + " that is not selected");
    RequireInPlace(statement, from);
    Move(from, to);
    const TableName destination = renamer_.Table(to);
    definitions.push_back(
        {fmt::format("RENAME TABLE {} TO {}", renamer_.Table(from).Quoted(), destination.Quoted()),
         destination.database,
         {{.name = destination}}});
  }
  return definitions;
}

void RestoredSchema::CheckTableStatement(const Tokens& tokens, const Statement& statement) const {
  const TableName& source = statement.names[0].name;
  if (statement.verb == Verb::kCreate || statement.new_name || statement.other)
    RequireInPlace(statement, source);
  if (statement.verb != Verb::kCreate) RequireTable(source, statement);
  if (statement.other && !HasWord(tokens, {"CONVERT"}))
    RequireTable(statement.other->name, statement);
  if (statement.other && HasWord(tokens, {"CONVERT"}))
    Stop(statement, source, "which converts between a partition and a table");
  if (statement.new_name && !Selects(statement.new_name->name))
    Stop(statement, source, "which gives it a name that is not selected");
  if (LoadName(source).table != source.table) {
    const bool names_constraint = HasWord(tokens, {"FOREIGN", "CONSTRAINT", "CHECK", "REFERENCES"});
    if (names_constraint || HasWord(tokens, {"CHANGE", "RENAME"}))
      RequireInPlace(statement, source);
    if (names_constraint)
      Stop(statement, source, "whose constraints have other names on the renamed table");
  }
  if (statement.verb == Verb::kAlter && FillsAtRandom(tokens))
    Stop(statement, source, "which fills a column with values that are not in the log");
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    const Token& value = tokens[at + (tokens[at + 1].Is("=") ? 2 : 1)];
    const auto is_engine = [&](std::string_view engine) {
      return EqualsIgnoringCase(value.Value(), engine);
    };
    if ((tokens[at].Is("ENGINE") && std::ranges::any_of(kProxyEngines, is_engine)) ||
        (tokens[at].IsOneOf({"IMPORT", "DISCARD"}) && value.IsOneOf({"TABLESPACE", "PARTITION"})))
      Stop(statement, source, "whose rows are not in the log");
  }
}

std::vector<Definition> RestoredSchema::ApplyToTable(Tokens& tokens, const Statement& statement) {
  const auto& [source, at] = statement.names[0];
  const std::vector<Reference> keys = ReferencesIn(tokens, source.database);
  if (!Selects(source)) {
    if (cascades_.IsAncestor(source) &&
        (statement.new_name || std::ranges::any_of(keys, &Reference::Acts)))
      Stop(statement, source, "from which changes cascade to a restored table");
    const bool reaches_in =
        (statement.new_name && Selects(statement.new_name->name)) ||
        (statement.verb == Verb::kAlter && statement.other && Selects(statement.other->name));
    if (reaches_in) RequireTable(source, statement);
    return {};
  }
  CheckTableStatement(tokens, statement);
  for (Reference key : keys) {
    key.parent = lookups_.fold(key.parent);
    if (!Selects(key.parent))
      Stop(statement, source,
           "which refers to " + key.parent.Display() + ", and that is not restored");
    cascades_.Add(key);
  }

  const TableName name = LoadName(source);
  Definition definition{.database = name.database, .watched = {{.name = name}}};
  if (statement.other) {
    PutName(tokens, *statement.other, LoadName(statement.other->name));
    definition.moves_rows = statement.verb == Verb::kAlter;
    if (definition.moves_rows)
      definition.watched.push_back({.name = LoadName(statement.other->name)});
  }
  if (statement.new_name) PutName(tokens, *statement.new_name, LoadName(statement.new_name->name));
  if (statement.opens_transaction)
    tokens[tokens.size() - 3].text = tokens[tokens.size() - 2].text = "";
  renamer_.RewriteTable(tokens, at, source, name);
  definition.sql = Join(tokens);

  if (statement.verb == Verb::kCreate) {
    Add({.name = source});
    if (!statement.other) inherited_from_.insert(source.database);
  }
  changed_.insert(source);
  if (statement.new_name) Move(source, statement.new_name->name);
  return {definition};
}

std::vector<Definition> RestoredSchema::ApplyToObject(const binlog::Query& query, Tokens& tokens,
                                                      const Statement& statement) {
  const Object source{statement.kind.value_or(ObjectKind::kView), statement.names[0].name,
                      statement.other ? statement.other->name.table : ""};
  // A function from a library belongs to no database.
  if (!Selects(source) || HasWord(tokens, {"SONAME"})) return {};
  RequireInPlace(statement, source.name);
  const bool alters = statement.verb == Verb::kAlter;
  if (alters && !Has(source)) Stop(statement, source.name, "which the dump lacks");
  const Object destination = renamer_.Destination(source);
  if (destination.table != source.table)
    Stop(statement, source.name, "which would need another name on its renamed table");
  const bool is_view = source.kind == ObjectKind::kView;
  const std::string session(query.database);
  if (is_view && !session.empty() && session != source.name.database && !options_.rename.empty())
    Stop(statement, source.name, "whose bare names are of another database");
  if (alters && source.kind == ObjectKind::kEvent && HasWord(tokens, {"RENAME"}))
    Stop(statement, source.name, "which renames it");
  if (!tokens[0].IsOneOf({"CREATE", "ALTER"}))
    Stop(statement, source.name, "which has variables of its own");

  // It is rewritten as a CREATE would be.
  const std::string verb = std::exchange(tokens[0].text, "CREATE");
  ObjectStatement rewritten = ObjectStatement::For(tokens, source, destination, renamer_, options_);
  rewritten.tokens[0].text = verb;
  if (!rewritten.outside.empty() && options_.outside_references != OutsideReferences::kKeep) {
    const auto is_real = [&](const TableName& name) {
      return !name.database.empty() &&
             (name.table.empty() || !Selects(name) || relations_.contains(name));
    };
    if (std::ranges::any_of(rewritten.outside, is_real)) {
      if (options_.outside_references == OutsideReferences::kSkip && !alters) return {};
      Stop(statement, source.name,
           "which may reach outside the renamed copy; see outsideReferences");
    }
  }
  Add(SchemaObject::Of(source));
  const bool uses_session = is_view && options_.rename.empty() && !session.empty();
  return {{rewritten.SqlInDatabase(),
           uses_session ? session : destination.name.database,
           {SchemaObject::Of(destination)}}};
}

}  // namespace headroom
