#include "engine/load/script/script_runner.h"

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/checks/option_checks.h"
#include "engine/load/checks/preflight.h"
#include "engine/load/objects/object_replacement.h"
#include "engine/load/plan/definitions/object_statement.h"
#include "engine/load/script/script_ddl.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/index_build.h"
#include "engine/load/target/statistics.h"
#include "engine/load/target/table_checks.h"
#include "engine/load/target/table_setup.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/shown_columns.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/syntax/definitions.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {

ScriptRunner::ScriptRunner(const Parts& parts, const std::string& file,
                           const Script::Options& options)
    : attempt_(parts.attempt),
      link_(parts.link),
      options_(attempt_.request().import),
      outline_(parts.outline),
      target_(parts.target),
      reported_(parts.reported),
      checkpoint_(parts.checkpoint),
      is_pipe_(checkpoint_ == nullptr),
      any_run_{.schema = options_.checkpoint_schema},
      deferred_(ListDeferred(target_.connection(), any_run_)),
      input_(parts.loaders.At(0).Open(file)),
      script_(input_, file, parts.loaders.At(0).read_ahead(), options),
      rows_({attempt_, link_, outline_, script_, parts.loaders, target_.connection(),
             is_pipe_ ? nullptr : &checkpoint_->checkpoint(), parts.failures},
            std::bind_front(&ScriptRunner::ReportProgress, this)) {}

std::optional<AnalyzeTarget> ScriptRunner::Run() {
  while (std::exchange(held_, false) || script_.Next()) {
    ThrowIfStopped(attempt_.stop());
    if (script_.statement().verb != Verb::kInsert) rows_.EndRun();
    if (is_pipe_) DecideForPipe();
    if (auto table = SampleToBound()) {
      rows_.Settle();
      sessions_.CloseLanes();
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
  PlainSession();
  ReportProgress(script_.step(), {}, true);
  return std::nullopt;
}

// Returns the first session, once it is free, with none of the file's settings.
ScriptSession& ScriptRunner::PlainSession() {
  rows_.Settle();
  sessions_.first().Adopt(Settings("").values());
  return sessions_.first();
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
  if (statement.verb != Verb::kInsert || sessions_.IsDone(script_.step() + 1)) return std::nullopt;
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
      object.kind ? CreateObject(*entry, object) : CreateTable(*entry, object);
    } else if (entry != nullptr && entry->ownership != Ownership::kSkipped &&
               outline_.Wants(statement.verb)) {
      Handle(*entry);
    } else {
      rows_.EndRun();  // The rows of one statement to the server are steps in a row.
    }
  }
  if (statement.verb != Verb::kInsert)
    ReportProgress(script_.step(), {}, sessions_.IsDone(script_.step() + 1));
}

void ScriptRunner::HandleDatabase() {
  const Statement& statement = script_.statement();
  if (statement.verb == Verb::kDropDatabase) {
    // What was there before the import is ScriptTarget's business.
    std::vector<SchemaObject> made;
    for (const ScriptEntry* entry : outline_.EntriesIn(statement.database)) {
      if (const auto kind = made_.extract(entry)) made.push_back({kind.mapped(), entry->load_name});
    }
    DropAll(made);
  }
  const std::string alter = databases_.Follow(statement, sessions_.IsDone(script_.step()));
  if (!alter.empty())
    Change({.name = {outline_.renamer().Database(statement.database), ""}}, alter, true);
}

void ScriptRunner::Handle(ScriptEntry& entry) {
  const Statement& statement = script_.statement();
  const SchemaObject& destination = entry.destination;
  if (statement.verb != Verb::kInsert) rows_.Settle();
  switch (statement.verb) {
    case Verb::kInsert: {
      // The rows may be meant to meet a unique key.
      if (entry.ownership == Ownership::kExisting && deferred_.erase(entry.load_name) > 0)
        BuildDeferred(attempt_, link_, PlainSession().loader(), any_run_, entry);
      const TableSize size = rows_.Load(entry, shapes_[&entry]);
      if (is_pipe_) entry.size = {entry.size.rows + size.rows, entry.size.bytes + size.bytes};
      break;
    }
    case Verb::kAlter:
      if (entry.changes.defines && !made_.contains(&entry) && statement.SaysIfExists()) break;
      if (entry.ownership == Ownership::kCreated || !entry.changes.defines) Alter(entry);
      break;
    case Verb::kEmpty:
      if (entry.ownership != Ownership::kCreated && options_.if_exists == IfExists::kAppend) break;
      if (statement.tokens[0].Is("TRUNCATE")) {
        Change({.name = entry.load_name}, "TRUNCATE TABLE " + entry.load_name.Quoted(), true);
      } else if (entry.ownership != Ownership::kCreated && !sessions_.IsDone(script_.step()) &&
                 !IsEmpty(target_.connection(), entry)) {
        // The target's triggers have filled it.
        Change({.name = entry.load_name}, "DELETE FROM " + entry.load_name.Quoted(), true);
      }
      break;
    default:
      if (sessions_.IsDone(script_.step())) break;
      link_.dialect().AdvanceSequence(target_.connection(), destination.name,
                                      LastValueIn(statement.tokens));
  }
}

// Returns whether the statement is to be run.
bool ScriptRunner::BeginCreating(ScriptEntry& entry, const SchemaObject& named,
                                 const TableName& destination) {
  if (entry.ownership != Ownership::kCreated) return false;
  made_[&entry] = named.kind;
  if (sessions_.IsDone(script_.step())) return false;
  databases_.Need(named.name.database, destination.database);
  if (last_made_ != nullptr && ClosesTables(link_)) FinishEarly(*last_made_);
  return true;
}

void ScriptRunner::CreateObject(ScriptEntry& entry, const SchemaObject& named) {
  const ObjectStatement object = target_.PlaceObject(script_);
  const SchemaObject destination = SchemaObject::Of(object.object);
  if (!BeginCreating(entry, named, destination.name)) return;
  if (ScriptEntry* table = outline_.TableOf(entry)) FinishEarly(*table);
  const bool replaces = options_.if_exists == IfExists::kReplace && IsReplacedInPlace(named.kind);
  Change(destination, link_.planner().NarrowCost(), /*repeatable=*/replaces, [&] {
    Connection& connection = sessions_.first().connection();
    connection.Execute("USE " + QuoteName(destination.name.database));
    if (replaces) {
      ReplaceObject(attempt_.tracker(), link_.dialect(), connection, target_.connection(), object);
    } else {
      ExecuteObject(attempt_.tracker(), connection, object, object.SqlInDatabase());
    }
  });
  if (HasExpired(target_.connection(), object.object)) {
    attempt_.tracker().Note(
        fmt::format("The time of {} has passed, so the server dropped it.", destination.Display()));
  }
}

void ScriptRunner::CreateTable(ScriptEntry& entry, const SchemaObject& named) {
  const Statement& statement = script_.statement();
  const TableName& name = entry.load_name;
  FittedDefinition definition = target_.Define(entry, script_);
  shapes_.erase(&entry);
  if (entry.ownership != Ownership::kCreated || !definition.dropped_columns.empty())
    shapes_[&entry] = {VisibleColumnsIn(statement.tokens), std::move(definition.dropped_columns)};
  const bool is_repeatable = IsRepeatable(entry);
  if (!BeginCreating(entry, named, name)) return;
  if (deferred_.erase(name) > 0) ForgetIfAbsent(entry);
  const Cost cost =
      CreateCost(link_.planner(), ShapeOf(SplitTable(statement.tokens), entry.size.bytes));
  last_made_ = &entry;
  if (is_repeatable) return CreateUnrecorded(entry, std::move(definition.create), cost);
  Change({.name = name}, cost, /*repeatable=*/false, [&] {
    Connection& connection = sessions_.first().connection();
    connection.Execute("USE " + QuoteName(name.database));
    connection.Execute(definition.create);
    if (const auto loss =
            FindLostMember(connection, definition.create, script_.settings().sql_mode()))
      throw script_.WithFileAndLine(*loss);
  });
}

// The lock keeps a rival from making the table, and listing its keys, between the two statements.
void ScriptRunner::ForgetIfAbsent(const ScriptEntry& table) {
  rows_.Settle();
  Loader& loader = sessions_.first().loader();
  const TableName& name = table.load_name;
  WithTableLock(attempt_, link_, loader, {any_run_, {}, name}, [&] {
    if (!MayExist(target_.connection(), name)) ForgetDeferred(target_.connection(), any_run_, name);
  });
}

// Such a CREATE is the table's last, and finds either no table or the one that it made before.
bool ScriptRunner::IsRepeatable(const ScriptEntry& table) {
  return !is_pipe_ && MayRunAhead(outline_, table) && table.created &&
         table.created_at == script_.step() && !made_.contains(&table) &&
         script_.settings().IsUtf8() && !sessions_.IsBegun(script_.step());
}

// The position passes the statement with the next rows. With a foreign key, it would wait for the
// lanes' locks, and they for it.
void ScriptRunner::CreateUnrecorded(ScriptEntry& table, std::string sql, const Cost& cost) {
  const Bytes definition_bytes = std::ssize(sql);
  const auto create = [this, &table, sql = std::move(sql), line = script_.line(),
                       settings = script_.settings().values()](ScriptSession& session) {
    session.Adopt(settings);
    Connection& connection = session.connection();
    const InDatabase in_database(connection, link_.dialect(), table.load_name.database);
    connection.Execute("USE " + QuoteName(table.load_name.database));
    try {
      connection.Execute(sql);
    } catch (const SqlError& error) {
      if (error.code() != kSqlTableExists) throw;
      if (!CouldBeOurs(target_.connection(), table, sql)) {
        session.RequireUnmoved();
        throw;
      }
    }
    if (const auto loss = FindLostMember(connection, sql, settings.at(kSqlMode)))
      throw AtLine(*loss, script_.name(), line);
  };
  Lanes& lanes = sessions_.lanes();
  const bool runs_ahead = lanes.MayRun(script_.step()) && !outline_.IsLinked(table);
  if (runs_ahead && rows_.IsSmall(table)) {
    return rows_.Hold({&table, script_.step(), definition_bytes, cost,
                       PlainColumnsIn(script_.statement().tokens), create,
                       [this, &table](ScriptSession& session) { Finish(session, table); }});
  }
  runs_ahead ? rows_.Flush() : rows_.Settle();
  ScriptSession& session = sessions_.At(lanes.AwaitIdle());
  {
    const auto ticket = session.loader().session().Admit(cost);
    create(session);
  }
  if (!MayDeferIndexes(outline_, table)) return;
  session.Adopt(Settings("").values());
  DeferIndexes(attempt_, link_, session.loader(), table, checkpoint_->CheckpointOf(table),
               outline_.ReferencedColumns(table));
}

// Counts and analyzes a table that the file is done with. Opening it later would have the server
// keep it in memory with its triggers, which the file itself never asks of it.
void ScriptRunner::FinishEarly(ScriptEntry& table) {
  rows_.Settle();
  if (is_pipe_ || table.counted || !table.EndsAsTable() || table.changed_at >= script_.step() ||
      outline_.fires_triggers() || table.size.bytes > kSmallToAnalyze ||
      MayDeferIndexes(outline_, table)) {
    return;
  }
  sessions_.first().Adopt(script_.settings().values());
  Finish(sessions_.first(), table);
}

void ScriptRunner::Finish(ScriptSession& session, ScriptEntry& table) {
  CheckRows(attempt_, link_, session.loader(), outline_, table);
  table.counted = true;
  TryAnalyzeSmall(attempt_, link_, session.loader().session(), table);
  if (table.ownership == Ownership::kCreated)
    CloseTable(link_, session.connection(), table.load_name);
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
  if (made.empty() || sessions_.IsDone(script_.step())) return;
  rows_.Settle();
  sessions_.first().RunDdlOnce(
      script_.step(), made[0].name, link_.planner().NarrowCost(), [] { return 0; },
      [&] {
        for (const SchemaObject& object : made)
          Drop(sessions_.first().connection(), link_.dialect(), object);
      });
}

// An index costs the server the same as one of a folder's import does. The room that is assumed of
// a server with no known limit is no reason to change what the file says.
void ScriptRunner::Alter(ScriptEntry& entry) {
  if (sessions_.IsDone(script_.step())) return;
  const Statement& statement = script_.statement();
  const SchemaObject table{.name = entry.load_name};
  const AddedIndexes added = IndexesAddedBy(statement.tokens, statement.name_at);
  Cost cost = link_.planner().NarrowCost();
  if (!added.indexes.empty() && entry.size.rows > 0) {
    Connection& catalog = target_.connection();
    const Table described = DescribeTable(catalog, link_.dialect(), table.name);
    cost = IndexBuilds(link_, catalog, described, entry.size).CostOf(added.indexes);
  }
  if (added.is_all && script_.settings().IsUtf8() && CanAddRowByRow(link_, added.indexes)) {
    const bool sorts =
        cost.bytes <= link_.planner().room() || !link_.planner().knows_server_limit();
    return Change(table, sorts ? cost : link_.planner().NarrowCost(), false, [&] {
      AddIndexes(attempt_, link_, sessions_.first().connection(), table.name, added.indexes, sorts);
    });
  }
  const std::string sql = target_.PlaceAlter(entry, script_).sql;
  Change(table, cost, false, [&] {
    if (!sql.empty()) ExecuteAlter(sessions_.first(), script_, entry, sql);
  });
}

void ScriptRunner::Change(const SchemaObject& destination, const std::string& sql,
                          bool repeatable) {
  Change(destination, link_.planner().NarrowCost(), repeatable,
         [&] { sessions_.first().connection().Execute(sql); });
}

void ScriptRunner::Change(const SchemaObject& destination, const Cost& cost, bool repeatable,
                          const std::function<void()>& act) {
  if (sessions_.IsDone(script_.step())) return;
  rows_.Settle();
  sessions_.first().Adopt(script_.settings().values());
  const auto definition_hash = [&] {
    return repeatable ? 0 : HashDefinition(target_.connection(), destination);
  };
  sessions_.first().RunDdlOnce(script_.step(), destination.name, cost, definition_hash, [&] {
    try {
      const InDatabase in_database(sessions_.first().connection(), link_.dialect(),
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

void ScriptRunner::ReportProgress(int64_t last_step, TableSize size, bool earlier) {
  if (last_step <= reported_.step && size.rows > 0) return;
  const Bytes read = std::max(reported_.stored_bytes, input_.stored_bytes());
  const Tracker::Advance advance{read - reported_.stored_bytes, 0, size.rows, size.bytes};
  earlier ? attempt_.tracker().AddEarlier(advance) : attempt_.Advance(advance);
  reported_ = {size.rows > 0 ? last_step : reported_.step, read};
}

}  // namespace headroom
