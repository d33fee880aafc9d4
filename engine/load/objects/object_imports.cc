#include "engine/load/objects/object_imports.h"

#include <algorithm>
#include <utility>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/objects/database_collation.h"
#include "engine/load/objects/nested_views.h"
#include "engine/load/objects/object_ddl.h"
#include "engine/load/objects/object_replacement.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/target/gentle_ddl.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

bool IsDue(ObjectKind kind, ObjectPhase phase) {
  if (kind == ObjectKind::kPolicy) return phase == ObjectPhase::kBeforeDatabases;
  if (kind == ObjectKind::kSequence) return phase == ObjectPhase::kBeforeTables;
  const bool is_routine = kind == ObjectKind::kFunction || kind == ObjectKind::kProcedure;
  if (phase == ObjectPhase::kAfterExchange) return is_routine || kind == ObjectKind::kView;
  return phase == ObjectPhase::kAfterRows || (is_routine && phase == ObjectPhase::kBeforeExchange);
}

// These can be replaced at any time, since no table depends on them.
bool IsReplaceable(ObjectKind kind) {
  return kind != ObjectKind::kPolicy && kind != ObjectKind::kSequence &&
         kind != ObjectKind::kTrigger;
}

bool ActsOnTables(ObjectKind kind) {
  return kind == ObjectKind::kSequence || kind == ObjectKind::kTrigger ||
         kind == ObjectKind::kEvent;
}

}  // namespace

ObjectImports::ObjectImports(Attempt& attempt, ServerLink& link, const ImportRun& run,
                             const Renamer& renamer,
                             const std::vector<const DumpedObject*>& selected, Content content,
                             const std::set<TableName>& leaving)
    : attempt_(attempt), link_(link), renamer_(renamer), options_(attempt.request().import) {
  Checksum names;
  for (const DumpedObject* dumped : selected) {
    const Object& object = dumped->object;
    if (object.kind == ObjectKind::kPolicy && !link.dialect().UsesPlacement(link.control()))
      continue;
    if (!Holds(link.traits(), object.kind)) {
      unsupported_.push_back(object.Omitted(kNotSupported));
      continue;
    }
    Entry& entry = objects_.emplace_back();
    entry.source = dumped;
    entry.slot = objects_.size() - 1;
    entry.PlaceAt(SchemaObject::Of(renamer.Destination(object)), options_.if_exists);
    names.Add(entry.object().Quoted());
  }
  if (objects_.empty()) return;
  checkpoint_.emplace(run, TableName(), TableName{"", "objects " + names.Hex()});

  // The order matters: a rival attempt writes the checkpoint before it creates anything.
  FindExisting();
  AvoidOtherTables(leaving);
  const std::map<std::string, StoredTable> stored = ReadRun(link.control(), run);
  const auto found = stored.find(checkpoint_->id());
  // The import that has had the tables since this one finished may have had its objects too.
  begins_anew_ =
      attempt.retry_state().restart ||
      (found != stored.end() && found->second.stage == TableStage::kDone && !leaving.empty());
  if (found != stored.end() && !begins_anew_) {
    stage_ = found->second.stage;
    for (Entry& entry : objects_) entry.was_enabled = found->second.PositionOf(entry.slot) != 0;
  }
  Decide(content);
}

// This happens when a table is restored beside the live one, whose triggers must stay.
void ObjectImports::AvoidOtherTables(const std::set<TableName>& leaving) {
  const NameCase name_case(link_.control());
  std::set<TableName> folded;
  for (const TableName& table : leaving) folded.insert(name_case.Fold(table));
  const auto is_taken = [&](const Entry& entry) {
    return !entry.other_table.empty() &&
           !folded.contains(name_case.Fold({entry.load_name.database, entry.other_table}));
  };
  bool has_renamed = false;
  for (Entry& entry : objects_) {
    entry.goes_with_table =
        folded.contains(name_case.Fold({entry.load_name.database, entry.destination.table}));
    const Object& source = entry.source->object;
    if (!is_taken(entry) || source.table == entry.destination.table) continue;
    SchemaObject renamed = entry.destination;
    renamed.name.table = NameOnCopy(source.name.table, source.table, renamed.table);
    entry.PlaceAt(renamed, options_.if_exists);
    has_renamed = true;
  }
  if (has_renamed) FindExisting();
  std::erase_if(objects_, [&](const Entry& entry) {
    if (is_taken(entry))
      unsupported_.push_back(
          OmitForTakenName(entry.destination, entry.other_table, options_.if_exists));
    return is_taken(entry);
  });
}

void ObjectImports::Decide(Content content) {
  const bool swaps = options_.if_exists == IfExists::kSwap;
  const bool replaces = swaps || options_.if_exists == IfExists::kReplace;
  Refusals refusals;
  for (Entry& entry : objects_) {
    const ObjectKind kind = entry.object().kind;
    // A placement policy belongs to the whole cluster, and a live table may draw on a sequence.
    const bool stays = kind == ObjectKind::kPolicy || (kind == ObjectKind::kSequence && swaps);
    const bool is_late =
        IsReplaceable(kind) || swaps ? stage_ == TableStage::kDone : stage_ > TableStage::kCreating;
    entry.is_stale = entry.exists && replaces && !stays && !is_late;
    entry.action = !entry.exists    ? TableAction::kCreate
                   : entry.is_stale ? TableAction::kReplace
                                    : TableAction::kResume;
    if (entry.exists && !stays && !stage_ && content != Content::kData &&
        options_.if_exists == IfExists::kFail)
      refusals.Add(TableAction::kRefuseExisting, entry.destination.Display());
  }
  refusals.ThrowIfAny();
}

bool ObjectImports::AllDone() const {
  return objects_.empty() ||
         (stage_ == TableStage::kDone && std::ranges::all_of(objects_, &Entry::exists));
}

Tokens ObjectImports::TokensOf(Loader& loader, const Entry& entry) {
  const DumpedObject& dumped = *entry.source;
  const auto mode = dumped.settings.find("sql_mode");
  return Tokenize(dumped.create.empty() ? loader.ReadCreateStatement(dumped.schema) : dumped.create,
                  mode == dumped.settings.end() ? "" : mode->second);
}

ObjectStatement ObjectImports::StatementOf(Loader& loader, const Entry& entry) const {
  ObjectStatement statement = ObjectStatement::For(TokensOf(loader, entry), entry.source->object,
                                                   entry.object(), renamer_, options_);
  const auto charset = entry.source->settings.find(kObjectCharset);
  if (charset != entry.source->settings.end() && link_.traits().keeps_client_charset)
    statement.charset = charset->second;
  return statement;
}

Obstacles ObjectImports::Check(Loader& loader) {
  Obstacles obstacles{unsupported_};
  if (objects_.empty()) return obstacles;
  const ObjectRules rules(loader.connection(), link_.traits());
  for (Entry& entry : objects_) {
    const ObjectStatement statement = StatementOf(loader, entry);
    if (!entry.CreatesTable()) continue;
    const std::optional<Omission> outside = attempt_.request().into_scratch
                                                ? std::nullopt
                                                : FindOutside(loader.connection(), statement);
    if (outside) obstacles.outside.push_back(*outside);
    entry.left_out = outside && options_.outside_references == OutsideReferences::kSkip;
    if (entry.left_out) continue;
    rules.RequireDefiner(statement);
    const std::string why = rules.WhyRefused(statement);
    entry.left_out = !why.empty();
    if (entry.left_out) obstacles.unsupported.push_back(entry.destination.Omitted(why));
  }
  std::erase_if(objects_, std::mem_fn(&Entry::left_out));
  return obstacles;
}

std::vector<const TableRecord*> ObjectImports::Records() const {
  std::vector<const TableRecord*> records;
  records.reserve(objects_.size());
  for (const Entry& entry : objects_) records.push_back(&entry);
  return records;
}

std::vector<TableResult> ObjectImports::DryRunResults() const {
  std::vector<TableResult> results;
  results.reserve(objects_.size());
  for (const Entry& entry : objects_)
    results.push_back({entry.destination.Display(), DryRunResultOf(entry)});
  return results;
}

std::set<std::string> ObjectImports::Collations(Loader& loader) const {
  std::set<std::string> collations;
  for (const Entry& entry : objects_) {
    collations.merge(CollationsIn(TokensOf(loader, entry)));
    const auto setting = entry.source->settings.find("collation_connection");
    if (setting != entry.source->settings.end()) collations.insert(setting->second);
  }
  return collations;
}

std::vector<ObjectImports::Trigger> ObjectImports::TriggersOn(Loader& loader,
                                                              const TableName& table) const {
  std::vector<Trigger> triggers;
  for (const Entry& entry : objects_) {
    if (entry.destination.table == table.table && entry.load_name.database == table.database)
      triggers.push_back({StatementOf(loader, entry), &entry.source->settings});
  }
  return triggers;
}

// An event goes only once the checkpoint has its state.
void ObjectImports::Begin(Loader& loader) {
  if (!checkpoint_ || stage_ > TableStage::kCreating) return;
  WithTableLock(attempt_, link_, loader, *checkpoint_, [&] {
    Connection& connection = loader.connection();
    if (!begins_anew_ && checkpoint_->ReadStage(connection) > TableStage::kCreating) return;
    checkpoint_->Begin(connection, /*keeps_rows=*/true);
    std::vector<int64_t> enabled;
    std::vector<Object> events;
    for (Entry& entry : objects_) {
      const Object object = entry.object();
      if (!entry.is_stale || !ActsOnTables(object.kind) || options_.if_exists == IfExists::kSwap)
        continue;
      if (entry.goes_with_table) continue;
      if (object.kind != ObjectKind::kEvent) {
        DropObject(connection, link_.dialect(), object);
        continue;
      }
      events.push_back(object);
      entry.was_enabled = IsEventEnabled(connection, object);
      enabled.resize(entry.slot + 1);
      enabled.back() = entry.was_enabled ? -1 : 0;
    }
    checkpoint_->BeginLoading(connection, enabled);
    for (const Object& event : events) DropObject(connection, link_.dialect(), event);
  });
}

// A view may use another, so each round creates the objects that can be created by then.
void ObjectImports::Create(Loader& loader, ObjectPhase phase) {
  std::vector<Entry*> waiting;
  for (Entry& entry : objects_) {
    if (IsDue(entry.object().kind, phase)) waiting.push_back(&entry);
  }
  if (waiting.empty()) return;
  WithTableLock(attempt_, link_, loader, *checkpoint_, [&] {
    FindExisting();
    const auto connection = link_.ConnectAside(attempt_.stop());
    if (stage_ && stage_ != TableStage::kDone) RepairAfterKill(loader, waiting);
    std::vector<Omission> failures;
    const auto is_made = [&](Entry* entry) {
      try {
        RunGently(attempt_, link_, *connection,
                  [&] { CreateOne(loader, *connection, *entry, phase); });
        return true;
      } catch (const SqlError& error) {
        if (!error.is_about_definition() && error.reason() != Reason::kAccessDenied) throw;
        failures.push_back(entry->destination.Omitted(Abbreviate(error.what(), 300)));
        return false;
      }
    };
    while (std::erase_if(waiting, is_made) > 0 && !waiting.empty()) failures.clear();
    if (phase == ObjectPhase::kAfterExchange) return;
    if (phase != ObjectPhase::kAfterRows && !failures.empty() && !options_.skip_unsupported)
      throw Error(Reason::kUnsupportedSchema, "cannot create {}", ListSome(PhrasesFor(failures)));
    if (phase != ObjectPhase::kBeforeExchange)
      failures_.insert(failures_.end(), failures.begin(), failures.end());
  });
}

// An attempt may have been killed while it had a database or a view in a passing state.
void ObjectImports::RepairAfterKill(Loader& loader, const std::vector<Entry*>& entries) {
  for (Entry* entry : entries) {
    if (entry->source->settings.contains(kObjectDatabaseCollation))
      RestoreDatabaseCollation(loader.connection(), link_.dialect(), checkpoint_->run(),
                               entry->load_name.database);
    if (entry->destination.kind == ObjectKind::kView && entry->exists &&
        options_.if_exists == IfExists::kFail &&
        IsWeakened(loader.connection(), StatementOf(loader, *entry))) {
      entry->is_stale = true;
      entry->action = TableAction::kReplace;
    }
  }
}

void ObjectImports::Send(Loader& loader, Connection& connection, const Entry& entry,
                         const ObjectStatement& statement, bool replaces) {
  const auto send = [&] {
    PrepareFor(connection, statement.object, entry.source->settings, options_);
    if (replaces) {
      ReplaceObject(attempt_.tracker(), link_.dialect(), connection, loader.connection(),
                    statement);
    } else {
      ExecuteObject(attempt_.tracker(), connection, statement, statement.SqlInDatabase());
    }
  };
  const auto collation = entry.source->settings.find(kObjectDatabaseCollation);
  if (collation == entry.source->settings.end()) return send();
  WithDatabaseCollation(loader.connection(), link_.dialect(), checkpoint_->run(),
                        statement.object.name.database,
                        MapCollation(collation->second, options_.collations), send);
}

// Meanwhile the import's own views under it have their invokers' rights, and so need no definer.
void ObjectImports::SendOverMissingDefiners(Loader& loader, Connection& connection,
                                            const Entry& entry, const ObjectStatement& statement,
                                            bool replaces) {
  std::vector<ObjectStatement> views;
  std::vector<const Entry*> entries;
  for (const Entry& other : objects_) {
    if (other.destination.kind != ObjectKind::kView || !other.exists || other.is_stale ||
        (!other.CreatesTable() && KeepsDefinitions(options_.if_exists)))
      continue;
    views.push_back(StatementOf(loader, other));
    entries.push_back(&other);
  }
  std::vector<const ObjectStatement*> weakened;
  const auto restore = [&] {
    for (; !weakened.empty(); weakened.pop_back())
      Send(loader, connection, *entries[weakened.back() - views.data()], *weakened.back(), true);
  };
  try {
    for (const ObjectStatement* view : ViewsUnder(statement, views)) {
      Send(loader, connection, *entries[view - views.data()], view->AsInvoker(), true);
      weakened.push_back(view);
    }
    Send(loader, connection, entry, statement, replaces);
  } catch (const SqlError& error) {
    if (!error.ended_connection()) restore();
    throw;
  }
  restore();
}

// The server keeps such an event only if the session's clock is before its time.
void ObjectImports::SendExpired(Loader& loader, Connection& connection, const Entry& entry,
                                ObjectStatement statement) {
  statement.SetEventState(false);
  statement.is_held_back = false;
  const bool may_set_clock = TrySet(connection, "timestamp = 1");
  if (may_set_clock) {
    Send(loader, connection, entry, statement, /*replaces=*/false);
    connection.Execute("SET SESSION timestamp = DEFAULT");
  }
  attempt_.tracker().Note(fmt::format("The time of {} has passed, so {}.",
                                      statement.object.Display(),
                                      may_set_clock ? "it is disabled" : "the server dropped it"));
}

void ObjectImports::CreateOne(Loader& loader, Connection& connection, Entry& entry,
                              ObjectPhase phase) {
  const DumpedObject& source = *entry.source;
  const Object object = entry.object();
  const bool replaces =
      entry.is_stale && IsReplaceable(object.kind) && phase >= ObjectPhase::kAfterExchange;
  const bool existed = entry.exists;
  if (!existed || replaces) {
    ObjectStatement statement = StatementOf(loader, entry);
    if (entry.was_enabled) statement.SetEventState(true);
    try {
      Send(loader, connection, entry, statement, replaces);
    } catch (const SqlError& error) {
      if (error.code() != kSqlNoSuchDefiner || object.kind != ObjectKind::kView) throw;
      SendOverMissingDefiners(loader, connection, entry, statement, replaces);
    }
    if (HasExpired(loader.connection(), object)) SendExpired(loader, connection, entry, statement);
    entry.exists = true;
    entry.is_stale = false;
  }
  if (source.last_value.empty() || (existed && stage_ == TableStage::kDone)) return;
  // SETVAL moves no sequence back, not even an unused one.
  const auto next = NextValueBeforeStart(TokensOf(loader, entry), source.last_value);
  if (next && (!existed || !KeepsDefinitions(options_.if_exists)) &&
      link_.dialect().ReadLastValue(connection, object.name).empty()) {
    connection.Execute(fmt::format("ALTER SEQUENCE {} RESTART WITH {}", object.Quoted(), *next));
  } else {
    link_.dialect().AdvanceSequence(connection, object.name, source.last_value);
  }
}

void ObjectImports::Finish() {
  if (!checkpoint_) return;
  if (!failures_.empty() && !options_.skip_unsupported) {
    throw Error(
        Reason::kUnsupportedSchema,
        "the data is loaded, but not every object could be created; fix that and run the import "
        "again, or go on without them with skipUnsupported (--skip-unsupported): {}",
        ListSome(PhrasesFor(failures_)));
  }
  for (const Omission& failure : failures_) attempt_.tracker().Omit(failure);
  if (!failures_.empty())
    attempt_.tracker().Note(fmt::format("Could not create {}.", ListSome(PhrasesFor(failures_))));
  AdvanceStages(link_.control(), {&*checkpoint_}, TableStage::kDone);
}

void ObjectImports::FindExisting() {
  Connection& connection = link_.control();
  const NameCase name_case(connection);
  std::set<std::string> databases;
  for (const Entry& entry : objects_) databases.insert(entry.destination.name.database);
  // Only the names of views and sequences can differ in letter case alone.
  const auto key_of = [&](const Object& object) {
    const std::string name = name_case.Fold(object.name).Quoted();
    return std::pair(object.kind, IsStoredProgram(object.kind) ? ToLower(name) : name);
  };
  // The value is a trigger's table.
  std::map<std::pair<ObjectKind, std::string>, std::string> existing;
  for (const std::string& policy : link_.dialect().ListPolicies(connection, {})) {
    existing[key_of({ObjectKind::kPolicy, {"", policy}})];
  }
  for (const std::string& database : databases) {
    for (const Object& object : ListObjects(connection, link_.dialect(), database))
      existing[key_of(object)] = object.table;
  }
  for (Entry& entry : objects_) {
    const auto found = existing.find(key_of(entry.object()));
    entry.exists = found != existing.end();
    entry.other_table = entry.exists && !EqualsIgnoringCase(found->second, entry.destination.table)
                            ? found->second
                            : "";
  }
}

}  // namespace headroom
