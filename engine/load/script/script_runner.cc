#include "engine/load/script/script_runner.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/load/checks/option_checks.h"
#include "engine/load/checks/preflight.h"
#include "engine/load/objects/object_replacement.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/definitions/object_statement.h"
#include "engine/load/script/script_checkpoint.h"
#include "engine/load/target/index_build.h"
#include "engine/load/target/statistics.h"
#include "engine/load/target/table_checks.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/syntax/definitions.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

// Returns a number that changes with the object's definition, or 0 if there is none.
int64_t HashDefinition(Connection& connection, const SchemaObject& object) {
  std::string definition;
  try {
    const auto row =
        connection.FirstRow(fmt::format("SHOW CREATE {} {}", object.Noun(), object.name.Quoted()));
    definition = fmt::format("{}", fmt::join(row, " "));
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return 0;
  }
  RE2::GlobalReplace(&definition, R"( AUTO_INCREMENT=\d+)", "");  // A restart may move it.
  return SlotHash(definition);
}

std::string AlterDatabase(const std::string& name, const std::string& changes,
                          const ImportOptions& options) {
  Tokens alter = Tokenize("ALTER DATABASE " + QuoteName(name) + changes);
  MapCollations(alter, options.collations);
  return Join(alter);
}

}  // namespace

ScriptRunner::ScriptRunner(const Parts& parts, const std::string& file,
                           const Script::Options& options)
    : attempt_(parts.attempt),
      link_(parts.link),
      options_(attempt_.request().import),
      outline_(parts.outline),
      target_(parts.target),
      reported_(parts.reported),
      is_pipe_(parts.checkpoint == nullptr),
      input_(parts.loader.Open(file)),
      script_(input_, file, parts.loader.read_ahead(), options),
      session_(attempt_, link_, parts.loader, parts.checkpoint),
      rows_(attempt_, link_, script_, session_, target_.connection(),
            std::bind_front(&ScriptRunner::ReportProgress, this)) {}

std::optional<AnalyzeTarget> ScriptRunner::Run() {
  while (std::exchange(held_, false) || script_.Next()) {
    ThrowIfStopped(attempt_.stop());
    const Statement& statement = script_.statement();
    const bool is_insert = statement.verb == Verb::kInsert;
    if (!is_insert) rows_.Flush();
    if (is_pipe_) DecideForPipe();
    if (auto table = SampleToBound()) {
      rows_.Flush();
      held_ = true;
      return table;
    }
    try {
      Handle();
    } catch (const SqlError& error) {
      const bool may_pass = error.is_transient() || error.reason() == Reason::kQuotaExceeded;
      if (may_pass && !is_pipe_) throw;
      throw script_.WithFileAndLine(error);
    }
  }
  rows_.Flush();
  ReportProgress(script_.step(), {}, true);
  session_.Adopt(Settings("").values());
  return std::nullopt;
}

void ScriptRunner::DecideForPipe() {
  const Statement& statement = script_.statement();
  try {
    outline_.Note(script_);
    if (!statement.objects.empty()) outline_.RequireDefaultDatabaseUsed();
    if (!outline_.time_zone().empty())
      CheckSourceTimeZone(options_, target_.connection(), outline_.time_zone());
    target_.Examine(script_);
    std::vector<ScriptEntry*> entries;
    for (const SchemaObject& object : statement.objects) {
      ScriptEntry* entry = outline_.Find(object);
      if (entry == nullptr) continue;
      // What it does to a table that it found there may call for another decision.
      if (entry->ownership == Ownership::kExisting &&
          (entry->action == TableAction::kResume || statement.destroys))
        entry->action.reset();
      if (outline_.Wants(statement.verb)) entries.push_back(entry);
    }
    target_.DecideAll(entries, /*is_whole=*/false);
    // With a misspelt rename, the rows would go into the very table that it was meant to spare.
    for (const ScriptEntry* entry : entries) {
      if (entry->ownership == Ownership::kExisting &&
          entry->destination.name == entry->source.name && !std::exchange(renames_checked_, true)) {
        outline_.RequireRenamesUsed();
      }
    }
  } catch (const Error& error) {
    throw script_.WithFileAndLine(error);
  }
}

// A pipe's table is taken to get four times the rows that it has had so far, each time they double.
std::optional<AnalyzeTarget> ScriptRunner::SampleToBound() {
  const Statement& statement = script_.statement();
  if (statement.verb != Verb::kInsert || session_.IsDone(script_.step() + 1)) return std::nullopt;
  ScriptEntry* entry = outline_.Find(statement.objects[0]);
  if (entry == nullptr || entry->ownership == Ownership::kSkipped) return std::nullopt;
  const int64_t factor = is_pipe_ ? 4 : 1;
  const TableSize coming{factor * entry->size.rows, factor * entry->size.bytes};
  if (coming.rows <= 2 * entry->bounded_for_rows) return std::nullopt;
  const Dialect& dialect = link_.dialect();
  if (!dialect.MayOutgrowAnalyze(coming, dialect.AnalyzeMemory(link_.plan()))) return std::nullopt;
  entry->bounded_for_rows = coming.rows;
  return AnalyzeTarget{entry->load_name, coming};
}

void ScriptRunner::Handle() {
  const Statement& statement = script_.statement();
  if (!IsInert(statement.verb) && statement.verb != Verb::kInsert) rows_.ClearCache();
  if (IsAboutDatabase(statement.verb) && outline_.Wants(statement.verb)) {
    HandleDatabase();
  }
  if (statement.verb == Verb::kDrop) {
    DropMade();
  } else if (!statement.objects.empty()) {
    const SchemaObject& object = statement.objects[0];
    ScriptEntry* entry = outline_.Find(object);
    if (entry != nullptr && entry->selected && statement.verb == Verb::kCreate) {
      Create(*entry, object);
    } else if (entry != nullptr && entry->ownership != Ownership::kSkipped &&
               outline_.Wants(statement.verb)) {
      Handle(*entry);
    } else {
      rows_.Flush();  // The rows of one statement to the server are steps in a row.
    }
  }
  if (statement.verb != Verb::kInsert)
    ReportProgress(script_.step(), {}, session_.IsDone(script_.step() + 1));
}

void ScriptRunner::HandleDatabase() {
  const Statement& statement = script_.statement();
  const std::string& source = statement.database;
  const std::string destination = outline_.renamer().Database(source);
  const bool is_wanted = outline_.filter().MatchesWhole(source);
  if (statement.verb == Verb::kDropDatabase) {
    // What was there before the import is ScriptTarget's business.
    std::vector<SchemaObject> made;
    for (const ScriptEntry* entry : outline_.EntriesIn(source)) {
      if (const auto kind = made_.extract(entry)) made.push_back({kind.mapped(), entry->load_name});
    }
    DropAll(made);
  } else if (statement.verb == Verb::kCreateDatabase) {
    if (!outline_.filter().MayMatch(source)) return;
    database_options_[source] = statement.TextFrom(statement.name_at);
    if (is_wanted && !session_.IsDone(script_.step())) NeedDatabase(source, destination);
  } else if (is_wanted && database_options_.contains(source) &&
             !KeepsDefinitions(options_.if_exists)) {
    Change({.name = {destination, ""}},
           AlterDatabase(destination, statement.TextFrom(statement.name_at), options_), true);
  } else if (is_wanted) {
    attempt_.tracker().Note(
        fmt::format("The file's ALTER DATABASE {} was left out, as that is not its own.", source));
  }
}

void ScriptRunner::Handle(ScriptEntry& entry) {
  const Statement& statement = script_.statement();
  const SchemaObject& destination = entry.destination;
  switch (statement.verb) {
    case Verb::kInsert: {
      const TableSize size = rows_.Load(entry, shapes_[&entry]);
      if (is_pipe_) entry.size = {entry.size.rows + size.rows, entry.size.bytes + size.bytes};
      break;
    }
    case Verb::kAlter:
      if (entry.ownership == Ownership::kCreated || !entry.changes.defines) Alter(entry);
      break;
    case Verb::kEmpty:
      if (statement.tokens[0].Is("TRUNCATE") &&
          (entry.ownership == Ownership::kCreated || options_.if_exists != IfExists::kAppend))
        Change({.name = entry.load_name}, "TRUNCATE TABLE " + entry.load_name.Quoted(), true);
      break;
    default:
      if (session_.IsDone(script_.step())) break;
      link_.dialect().AdvanceSequence(target_.connection(), destination.name,
                                      LastValueIn(statement.tokens));
  }
}

void ScriptRunner::Create(ScriptEntry& entry, const SchemaObject& named) {
  const Statement& statement = script_.statement();
  SchemaObject destination{.name = entry.load_name};
  std::optional<ObjectStatement> object;
  std::string sql;
  Cost cost = link_.planner().NarrowCost();
  if (named.kind) {
    object = target_.PlaceObject(script_);
    destination = SchemaObject::Of(object->object);
  } else {
    FittedDefinition definition = target_.Define(entry, script_);
    if (link_.planner().costs().table_caches)
      cost = CreateCost(link_.planner(), ShapeOf(SplitTable(statement.tokens), entry.size.bytes));
    shapes_.erase(&entry);
    if (entry.ownership != Ownership::kCreated || !definition.dropped_columns.empty())
      shapes_[&entry] = {ColumnsIn(statement.tokens), std::move(definition.dropped_columns)};
    sql = std::move(definition.create);
  }
  if (entry.ownership != Ownership::kCreated) return;
  made_[&entry] = named.kind;
  if (session_.IsDone(script_.step())) return;
  NeedDatabase(named.name.database, destination.name.database);
  if (last_made_ != nullptr && ClosesTables(link_)) FinishEarly(*last_made_);
  if (ScriptEntry* table = outline_.TableOf(entry)) FinishEarly(*table);
  const bool replaces = options_.if_exists == IfExists::kReplace && IsReplacedInPlace(named.kind);
  Change(destination, cost, /*repeatable=*/replaces, [&] {
    Connection& connection = session_.connection();
    connection.Execute("USE " + QuoteName(destination.name.database));
    if (replaces)
      return ReplaceObject(attempt_.tracker(), link_.dialect(), connection, target_.connection(),
                           *object);
    connection.Execute(object ? object->SqlInDatabase() : sql);
  });
  if (!named.kind) last_made_ = &entry;
}

// Counts and analyzes a table that the file is done with. Opening it later would have the server
// keep it in memory with its triggers, which the file itself never asks of it.
void ScriptRunner::FinishEarly(ScriptEntry& table) {
  if (is_pipe_ || table.counted || !table.EndsAsTable() || table.changed_at >= script_.step() ||
      outline_.fires_triggers() || table.size.bytes > kSmallToAnalyze) {
    return;
  }
  session_.Adopt(script_.settings().values());
  CheckRows(attempt_, link_, session_.loader(), outline_, table);
  table.counted = true;
  TryAnalyzeSmall(attempt_, link_, session_.loader().session(), table);
  if (table.ownership == Ownership::kCreated)
    CloseTable(link_, session_.connection(), table.load_name);
}

void CheckRows(Attempt& attempt, ServerLink& link, Loader& loader, const Outline& outline,
               const ScriptEntry& table) {
  if (table.size.rows == 0) return;
  RebaseIds(attempt, link, loader, table);
  if (attempt.request().import.verify == Verification::kNone || !table.countable) return;
  // A file of rows alone is meant to meet the target's triggers.
  CheckRowCount(attempt, link, loader, table, outline.fires_triggers() || !table.created);
}

void ScriptRunner::DropMade() {
  std::vector<SchemaObject> made;
  for (const SchemaObject& named : script_.statement().objects) {
    const auto found = made_.find(outline_.Find(named));
    if (found == made_.end() || !Drops(named, {found->second})) continue;
    made.push_back({found->second, found->first->load_name});
    made_.erase(found);
  }
  DropAll(made);
}

void ScriptRunner::DropAll(const std::vector<SchemaObject>& made) {
  if (made.empty() || session_.IsDone(script_.step())) return;
  session_.RunDdlOnce(
      script_.step(), made[0].name, link_.planner().NarrowCost(), [] { return 0; },
      [&] {
        for (const SchemaObject& object : made)
          Drop(session_.connection(), link_.dialect(), object);
      });
}

// An index costs the server the same as one of a folder's import does. The room that is assumed of
// a server with no known limit is no reason to change what the file says.
void ScriptRunner::Alter(const ScriptEntry& entry) {
  if (session_.IsDone(script_.step())) return;
  const Statement& statement = script_.statement();
  const SchemaObject table{.name = entry.load_name};
  const AddedIndexes added = IndexesAddedBy(statement.tokens, statement.name_at);
  Cost cost = link_.planner().NarrowCost();
  if (!added.indexes.empty() && entry.size.rows > 0) {
    Connection& catalog = target_.connection();
    cost = BuildCost(link_, catalog, added.indexes,
                     DescribeTable(catalog, link_.dialect(), table.name), entry.size);
  }
  if (added.is_all && script_.settings().IsUtf8() && CanAddRowByRow(link_, added.indexes)) {
    const bool sorts =
        cost.bytes <= link_.planner().room() || !link_.planner().knows_server_limit();
    return Change(table, sorts ? cost : link_.planner().NarrowCost(), false, [&] {
      AddIndexes(attempt_, link_, session_.connection(), table.name, added.indexes, sorts);
    });
  }
  const std::string sql = target_.PlaceAlter(entry, script_).sql;
  Change(table, cost, false, [&] {
    if (!sql.empty()) session_.connection().Execute(sql);
  });
}

void ScriptRunner::Change(const SchemaObject& destination, const std::string& sql,
                          bool repeatable) {
  Change(destination, link_.planner().NarrowCost(), repeatable,
         [&] { session_.connection().Execute(sql); });
}

void ScriptRunner::Change(const SchemaObject& destination, const Cost& cost, bool repeatable,
                          const std::function<void()>& act) {
  if (session_.IsDone(script_.step())) return;
  SessionVariables settings = script_.settings().values();
  // Otherwise it would cut values to fit, with only a warning.
  if (script_.statement().verb == Verb::kAlter)
    settings[kSqlMode] += settings[kSqlMode].empty() ? "STRICT_ALL_TABLES" : ",STRICT_ALL_TABLES";
  session_.Adopt(settings);
  const auto definition_hash = [&] {
    return repeatable ? 0 : HashDefinition(target_.connection(), destination);
  };
  session_.RunDdlOnce(script_.step(), destination.name, cost, definition_hash, [&] {
    try {
      const InDatabase in_database(session_.connection(), link_.dialect(),
                                   destination.name.database);
      act();
    } catch (const SqlError& error) {
      if (!error.is_about_definition() || !destination.kind) throw;
      const std::string failure =
          fmt::format("{}: {}", destination.Display(), Abbreviate(error.what(), 300));
      if (!options_.skip_unsupported) {
        throw script_.WithFileAndLine(
            Error(Reason::kUnsupportedSchema,
                  "cannot create {}; fix that and run the import again, or go on "
                  "without it with skipUnsupported (--skip-unsupported)",
                  failure));
      }
      attempt_.tracker().Omit(destination.Omitted(Abbreviate(error.what(), 300)));
      attempt_.tracker().Note(fmt::format("Could not create {}.", failure));
    }
  });
}

// An account that may not create databases can still use one that is there.
void ScriptRunner::NeedDatabase(const std::string& source, const std::string& destination) {
  if (!databases_.insert(destination).second) return;
  const auto found = database_options_.find(source);
  const std::string options = found == database_options_.end() ? "" : found->second;
  Connection& connection = target_.connection();
  if (!std::ranges::binary_search(ListDatabases(connection), destination)) {
    connection.Execute(target_.DefineDatabase(destination, options));
  } else if (options_.if_exists == IfExists::kReplace &&
             outline_.dropped_databases().contains(source) &&
             outline_.filter().MatchesWhole(source) && link_.traits().stored_programs &&
             Tokenize(options).size() > 1) {
    // Its routines and events have kept it from being dropped.
    connection.Execute(AlterDatabase(destination, options, options_));
  }
}

void ScriptRunner::ReportProgress(int64_t last_step, TableSize size, bool earlier) {
  if (last_step <= reported_.step && size.rows > 0) return;
  const Bytes read = std::max(reported_.stored_bytes, input_.stored_bytes());
  const Tracker::Advance advance{read - reported_.stored_bytes, 0, size.rows, size.bytes};
  earlier ? attempt_.tracker().AddEarlier(advance) : attempt_.Advance(advance);
  reported_ = {std::max(last_step, reported_.step), read};
}

}  // namespace headroom
