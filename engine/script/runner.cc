#include "engine/script/runner.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/format/definitions.h"
#include "engine/import/index_build.h"
#include "engine/import/object_statement.h"
#include "engine/import/statistics.h"
#include "engine/import/table_steps.h"
#include "engine/script/ledger.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

// A number that changes with the thing's definition. Zero if there is none.
int64_t Witness(Connection& connection, const Thing& thing) {
  std::string definition;
  try {
    const auto row =
        connection.FirstRow(fmt::format("SHOW CREATE {} {}", thing.Noun(), thing.name.Quoted()));
    definition = fmt::format("{}", fmt::join(row, " "));
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return 0;
  }
  RE2::GlobalReplace(&definition, R"( AUTO_INCREMENT=\d+)", "");  // A restart may move it.
  return NumberFrom(definition);
}

}  // namespace

Runner::Runner(const Parts& parts, const std::string& file, const Script::Options& options)
    : context_(parts.context),
      options_(context_.request().import),
      outline_(parts.outline),
      target_(parts.target),
      tally_(parts.tally),
      is_pipe_(parts.checkpoint == nullptr),
      input_(parts.worker.Open(file)),
      script_(input_, file, parts.worker.read_ahead(), options),
      session_(context_, parts.worker, parts.checkpoint),
      loader_(context_, script_, session_, target_.connection(),
              std::bind_front(&Runner::Tell, this)) {}

std::optional<AnalyzeTarget> Runner::Run() {
  while (std::exchange(held_, false) || script_.Next()) {
    ThrowIfStopped(context_.stop());
    const Statement& statement = script_.statement();
    const bool is_insert = statement.verb == Verb::kInsert;
    if (!is_insert) loader_.Flush();
    if (is_pipe_) Meet();
    if (auto table = SampleToBound()) {
      loader_.Flush();
      held_ = true;
      return table;
    }
    try {
      Handle();
    } catch (const SqlError& error) {
      const bool may_pass = error.is_transient() || error.reason() == Reason::kQuotaExceeded;
      if (may_pass && !is_pipe_) throw;
      throw script_.Placed(error);
    }
  }
  loader_.Flush();
  Tell(script_.step(), {}, true);
  session_.Adopt(Settings("").values());
  return std::nullopt;
}

void Runner::Meet() {
  const Statement& statement = script_.statement();
  try {
    outline_.Note(script_);
    std::vector<Entry*> entries;
    for (const Thing& thing : statement.things) {
      Entry* entry = outline_.Find(thing);
      if (entry == nullptr) continue;
      if (statement.verb == Verb::kCreate) target_.Examine(*entry, script_);
      // What it does to a table that it found there may call for another decision.
      if (entry->fate == Fate::kKeep &&
          (entry->action == TableAction::kResume || statement.destroys))
        entry->action.reset();
      if (outline_.Wants(statement.verb)) entries.push_back(entry);
    }
    target_.Settle(entries);
    // With a misspelt rename, the rows would go into the very table that it was meant to spare.
    for (const Entry* entry : entries) {
      if (entry->fate == Fate::kKeep && entry->destination.name == entry->source.name &&
          !std::exchange(renames_checked_, true)) {
        outline_.RequireRenamesUsed();
      }
    }
  } catch (const Error& error) {
    throw script_.Placed(error);
  }
}

// A pipe's table is taken to get four times the rows that it has had so far, each time they double.
std::optional<AnalyzeTarget> Runner::SampleToBound() {
  const Statement& statement = script_.statement();
  if (statement.verb != Verb::kInsert || session_.IsDone(script_.step() + 1)) return std::nullopt;
  Entry* entry = outline_.Find(statement.things[0]);
  if (entry == nullptr || entry->fate == Fate::kSkip) return std::nullopt;
  const int64_t factor = is_pipe_ ? 4 : 1;
  const TableSize coming{factor * entry->size.rows, factor * entry->size.bytes};
  if (coming.rows <= 2 * entry->bounded_for_rows) return std::nullopt;
  const Dialect& dialect = context_.dialect();
  if (!dialect.MayOutgrowAnalyze(coming, dialect.AnalyzeMemory(context_.plan())))
    return std::nullopt;
  entry->bounded_for_rows = coming.rows;
  return AnalyzeTarget{entry->destination.name, coming};
}

void Runner::Handle() {
  const Statement& statement = script_.statement();
  if (statement.verb >= Verb::kCreateDatabase && statement.verb != Verb::kInsert) loader_.Forget();
  if (statement.verb >= Verb::kCreateDatabase && statement.verb <= Verb::kDropDatabase &&
      outline_.Wants(statement.verb)) {
    HandleDatabase();
  }
  if (statement.verb == Verb::kDrop) {
    DropMade();
  } else if (!statement.things.empty()) {
    const Thing& thing = statement.things[0];
    Entry* entry = outline_.Find(thing);
    if (entry != nullptr && entry->selected && statement.verb == Verb::kCreate) {
      Create(*entry, thing);
    } else if (entry != nullptr && entry->fate != Fate::kSkip && outline_.Wants(statement.verb)) {
      Handle(*entry, thing);
    } else {
      loader_.Flush();  // The rows of one statement to the server are steps in a row.
    }
  }
  if (statement.verb != Verb::kInsert)
    Tell(script_.step(), {}, session_.IsDone(script_.step() + 1));
}

void Runner::HandleDatabase() {
  const Statement& statement = script_.statement();
  const std::string& source = statement.database;
  const std::string destination = outline_.renamer().Database(source);
  const bool is_wanted = outline_.filter().MatchesWhole(source);
  if (statement.verb == Verb::kDropDatabase) {
    // What was there before the import is Target's business.
    std::vector<Thing> made;
    for (const Entry* entry : outline_.EntriesIn(source)) {
      if (const auto kind = made_.extract(entry))
        made.push_back({kind.mapped(), entry->destination.name});
    }
    DropAll(made);
  } else if (statement.verb == Verb::kCreateDatabase) {
    if (!outline_.filter().MayMatch(source)) return;
    database_options_[source] = statement.TextFrom(statement.name_at);
    if (is_wanted && !session_.IsDone(script_.step())) NeedDatabase(source, destination);
  } else if (is_wanted && database_options_.contains(source) &&
             options_.if_exists <= IfExists::kReplace) {
    Change({.name = {destination, ""}},
           "ALTER DATABASE " + QuoteName(destination) + statement.TextFrom(statement.name_at),
           true);
  } else if (is_wanted) {
    context_.tracker().Note(
        fmt::format("The file's ALTER DATABASE {} was left out, as that is not its own.", source));
  }
}

void Runner::Handle(Entry& entry, const Thing& named) {
  const Statement& statement = script_.statement();
  const Thing& destination = entry.destination;
  switch (statement.verb) {
    case Verb::kInsert: {
      const TableSize size = loader_.Load(entry, shapes_[&entry]);
      if (is_pipe_) entry.size = {entry.size.rows + size.rows, entry.size.bytes + size.bytes};
      break;
    }
    case Verb::kAlter:
      if (entry.fate == Fate::kMake || !entry.treatment.defines) Alter(entry, named);
      break;
    case Verb::kEmpty:
      if (entry.fate == Fate::kMake || options_.if_exists != IfExists::kAppend)
        Change(destination, "TRUNCATE TABLE " + destination.name.Quoted(), true);
      break;
    default:
      if (session_.IsDone(script_.step())) break;
      AdvanceSequence(target_.connection(), context_.traits(), destination.AsObject(),
                      LastValueIn(statement.tokens));
  }
}

void Runner::Create(Entry& entry, const Thing& named) {
  const Statement& statement = script_.statement();
  const Thing destination = outline_.DestinationOf(named);
  std::string sql;
  if (named.kind) {
    sql = ObjectStatement(statement.tokens, named.AsObject(), outline_.renamer(), options_);
  } else {
    FittedDefinition definition = target_.Define(script_);
    shapes_.erase(&entry);
    if (entry.fate != Fate::kMake || !definition.dropped_columns.empty())
      shapes_[&entry] = {ColumnsIn(statement.tokens), std::move(definition.dropped_columns)};
    sql = std::move(definition.create);
  }
  if (entry.fate != Fate::kMake) return;
  made_[&entry] = named.kind;
  if (session_.IsDone(script_.step())) return;
  NeedDatabase(named.name.database, destination.name.database);
  session_.connection().Execute("USE " + QuoteName(destination.name.database));
  if (last_made_ != nullptr && ClosesTables(context_)) FinishEarly(*last_made_);
  if (Entry* table = outline_.TableOf(entry)) FinishEarly(*table);
  Change(destination, sql, false);
  if (!named.kind) last_made_ = &entry;
}

// Counts and analyzes a table that the file is done with. Opening it later would have the server
// keep it in memory with its triggers, which the file itself never asks of it.
void Runner::FinishEarly(Entry& table) {
  if (is_pipe_ || table.counted || !table.EndsAsTable() || table.changed_at >= script_.step() ||
      outline_.fires_triggers() || table.size.bytes > kSmallToAnalyze) {
    return;
  }
  session_.Adopt(script_.settings().values());
  CheckRows(context_, session_.worker(), outline_, table);
  table.counted = true;
  table.analyzed = TryAnalyzeSmall(context_, session_.worker().session(), table.destination.name);
  if (table.fate == Fate::kMake)
    CloseTable(context_, session_.connection(), table.destination.name);
}

void CheckRows(JobContext& context, ImportWorker& worker, const Outline& outline,
               const Entry& table) {
  if (table.size.rows == 0) return;
  RebaseIds(context, worker, table.destination.name);
  if (context.request().import.verify == Verification::kNone || !table.countable) return;
  // A file of rows alone is meant to meet the target's triggers.
  CheckRowCount(context, worker, table.destination.name, table.size.rows,
                outline.fires_triggers() || !table.created);
}

void Runner::DropMade() {
  std::vector<Thing> made;
  for (const Thing& named : script_.statement().things) {
    const auto found = made_.find(outline_.Find(named));
    if (found == made_.end() || !Drops(named, {found->second})) continue;
    made.push_back({found->second, found->first->destination.name});
    made_.erase(found);
  }
  DropAll(made);
}

void Runner::DropAll(const std::vector<Thing>& made) {
  if (made.empty() || session_.IsDone(script_.step())) return;
  session_.Once(
      script_.step(), made[0].name, context_.NarrowCost(), [] { return 0; },
      [&] {
        for (const Thing& thing : made) Drop(context_.tracker(), session_.connection(), thing);
      });
}

// An index costs the server the same as one of a folder's import does. The room that is assumed of
// a server with no known limit is no reason to change what the file says.
void Runner::Alter(const Entry& entry, const Thing& named) {
  if (session_.IsDone(script_.step())) return;
  const Statement& statement = script_.statement();
  const Thing table{.name = entry.destination.name};
  const AddedIndexes added = IndexesAddedBy(statement.tokens, statement.name_at);
  Cost cost = context_.NarrowCost();
  if (!added.indexes.empty() && entry.size.rows > 0) {
    Connection& catalog = target_.connection();
    cost = BuildCost(context_, catalog, added.indexes,
                     DescribeTable(catalog, context_.dialect(), table.name), entry.size);
  }
  if (added.is_all && script_.settings().IsUtf8() && CanAddRowByRow(context_, added.indexes)) {
    const bool sorts = cost.bytes <= context_.room() || !context_.knows_server_limit();
    return Change(table, sorts ? cost : context_.NarrowCost(), false, [&] {
      AddIndexes(context_, session_.connection(), table.name, added.indexes, sorts);
    });
  }
  Tokens tokens = statement.tokens;
  outline_.renamer().RewriteTable(tokens, statement.name_at, named.name);
  Change(table, cost, false, [&] { session_.connection().Execute(Join(tokens)); });
}

void Runner::Change(const Thing& destination, const std::string& sql, bool repeatable) {
  Change(destination, context_.NarrowCost(), repeatable,
         [&] { session_.connection().Execute(sql); });
}

void Runner::Change(const Thing& destination, const Cost& cost, bool repeatable,
                    const std::function<void()>& act) {
  if (session_.IsDone(script_.step())) return;
  SessionVariables settings = script_.settings().values();
  // Otherwise it would cut values to fit, with only a warning.
  if (script_.statement().verb == Verb::kAlter)
    settings[kSqlMode] += settings[kSqlMode].empty() ? "STRICT_ALL_TABLES" : ",STRICT_ALL_TABLES";
  session_.Adopt(settings);
  const auto witness = [&] { return repeatable ? 0 : Witness(target_.connection(), destination); };
  session_.Once(script_.step(), destination.name, cost, witness, [&] {
    try {
      act();
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kSqlFailed || !destination.kind) throw;
      const std::string failure =
          fmt::format("{}: {}", destination.Display(), Abbreviate(error.what(), 300));
      if (!options_.skip_unsupported) {
        throw script_.Placed(Error(Reason::kUnsupportedSchema,
                                   "cannot create {}; fix that and run the import again, or go on "
                                   "without it with skipUnsupported (--skip-unsupported)",
                                   failure));
      }
      context_.tracker().Note(fmt::format("Could not create {}.", failure));
    }
  });
}

// An account that may not create databases can still use one that is there.
void Runner::NeedDatabase(const std::string& source, const std::string& destination) {
  if (!databases_.insert(destination).second ||
      std::ranges::binary_search(ListDatabases(target_.connection()), destination)) {
    return;
  }
  const auto options = database_options_.find(source);
  target_.connection().Execute(target_.DefineDatabase(
      destination, options == database_options_.end() ? "" : options->second));
}

void Runner::Tell(int64_t last_step, TableSize size, bool earlier) {
  if (last_step <= tally_.step && size.rows > 0) return;
  const Bytes read = std::max(tally_.stored_bytes, input_.stored_bytes());
  const Tracker::Advance advance{read - tally_.stored_bytes, 0, size.rows, size.bytes};
  earlier ? context_.tracker().AddEarlier(advance) : context_.Advance(advance);
  tally_ = {std::max(last_step, tally_.step), read};
}

}  // namespace headroom
