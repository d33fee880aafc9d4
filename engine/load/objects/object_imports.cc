#include "engine/load/objects/object_imports.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/objects/object_ddl.h"
#include "engine/load/plan/object_statement.h"
#include "engine/load/target/dry_run.h"

namespace headroom {
namespace {

ObjectPhase PhaseOf(ObjectKind kind) {
  if (kind == ObjectKind::kPolicy) return ObjectPhase::kBeforeDatabases;
  return kind == ObjectKind::kSequence ? ObjectPhase::kBeforeTables : ObjectPhase::kAfterRows;
}

std::string CreateOf(DumpLoader& loader, const DumpedObject& dumped) {
  return dumped.create.empty() ? loader.ReadCreateStatement(dumped.schema) : dumped.create;
}

void ApplySettings(Connection& connection, const std::map<std::string, std::string>& settings) {
  connection.Execute(
      "SET SESSION sql_mode = '', time_zone = '+00:00', character_set_connection = utf8mb4");
  for (const auto& [name, value] : settings) {
    if (name == "time_zone") connection.Execute("SET SESSION time_zone = " + QuoteString(value));
    if (name == "collation_connection") TryValue(connection, name, value);
    if (name == "sql_mode") SetKnownModes(connection, value);
  }
}

}  // namespace

ObjectImports::ObjectImports(Attempt& attempt, ServerLink& link, const ImportRun& run,
                             const Renamer& renamer,
                             const std::vector<const DumpedObject*>& selected, Content content)
    : attempt_(attempt), link_(link), renamer_(renamer) {
  Checksum names;
  for (const DumpedObject* dumped : selected) {
    const Object& object = dumped->object;
    if (object.kind == ObjectKind::kPolicy && !link.dialect().UsesPlacement(link.control()))
      continue;
    if (Holds(link.traits(), object.kind)) {
      names.Add(
          objects_.emplace_back(Entry{dumped, renamer.Destination(object)}).destination.Quoted());
    } else {
      unsupported_.push_back(object.Omitted(kNotSupported));
    }
  }
  if (objects_.empty()) return;
  checkpoint_.emplace(run, TableName(), TableName{"", "objects " + names.Hex()});

  // The order matters: a rival attempt writes the checkpoint before it creates anything.
  FindExisting();
  // This happens when a table is restored beside the live one, whose triggers must stay.
  std::erase_if(objects_, [&](const Entry& entry) {
    if (!entry.other_table.empty()) {
      unsupported_.push_back(entry.destination.Omitted(NameIsTakenOn(entry.other_table)));
    }
    return !entry.other_table.empty();
  });
  const std::map<std::string, StoredTable> stored = ReadRun(link.control(), run);
  const auto found = stored.find(checkpoint_->id());
  if (found != stored.end() && !attempt.retry_state().restart) stage_ = found->second.stage;
  if (stage_ || content == Content::kData || attempt.request().import.if_exists != IfExists::kFail)
    return;
  Refusals refusals;
  for (const Entry& entry : objects_) {
    // A placement policy belongs to the whole cluster, so one that is there is used as it is.
    if (entry.exists && entry.destination.kind != ObjectKind::kPolicy)
      refusals.Add(TableAction::kRefuseExisting, entry.destination.Display());
  }
  refusals.ThrowIfAny();
}

bool ObjectImports::AllDone() const {
  return objects_.empty() ||
         (stage_ == TableStage::kDone && std::ranges::all_of(objects_, &Entry::exists));
}

bool ObjectImports::IsReplaced(const Entry& entry) const {
  return entry.exists && stage_ <= TableStage::kCreating &&
         entry.destination.kind != ObjectKind::kPolicy &&
         attempt_.request().import.if_exists == IfExists::kReplace;
}

std::vector<TableResult> ObjectImports::DryRunResults() const {
  std::vector<TableResult> results;
  for (const Entry& entry : objects_) {
    if (!IsReplaced(entry)) {
      results.push_back({entry.destination.Display(), entry.exists ? kWouldKeep : kWouldCreate});
      continue;
    }
    const std::string grants = DescribeGrantsOn(link_.control(), entry.destination);
    results.push_back({entry.destination.Display(), kWouldReplace,
                       grants.empty() ? "" : "which revokes " + grants});
  }
  return results;
}

void ObjectImports::Check(DumpLoader& loader) {
  const DefinerRights rights(loader.connection());
  const ImportOptions& options = attempt_.request().import;
  for (const Entry& entry : objects_) {
    const std::string definer = DefinerOf(
        ObjectStatement(CreateOf(loader, *entry.source), *entry.source, renamer_, options),
        entry.destination.kind);
    if (!entry.exists || IsReplaced(entry)) rights.Require(definer, entry.destination);
  }
}

void ObjectImports::Begin(DumpLoader& loader) {
  if (!checkpoint_ || stage_ > TableStage::kCreating) return;
  const bool restart = attempt_.retry_state().restart;
  WithTableLock(attempt_, link_, loader, *checkpoint_, [&] {
    Connection& connection = loader.connection();
    if (!restart && checkpoint_->ReadStage(connection) > TableStage::kCreating) return;
    checkpoint_->Begin(connection, /*keeps_rows=*/true);
    for (const Entry& entry : objects_) {
      if (IsReplaced(entry)) DropObject(attempt_.tracker(), connection, entry.destination);
    }
    checkpoint_->BeginLoading(connection, {});
  });
}

// A view may use another, so each round creates the objects that can be created by then.
void ObjectImports::Create(DumpLoader& loader, ObjectPhase phase) {
  const auto is_due = [&](const Entry& entry) { return PhaseOf(entry.destination.kind) == phase; };
  if (!checkpoint_ || std::ranges::none_of(objects_, is_due)) return;
  WithTableLock(attempt_, link_, loader, *checkpoint_, [&] {
    FindExisting();
    const auto connection = link_.ConnectAside(attempt_.stop());
    std::vector<Omission> failures;
    for (bool progressed = true; std::exchange(progressed, false);) {
      failures.clear();
      for (Entry& entry : objects_) {
        if (!is_due(entry)) continue;
        try {
          CreateOne(loader, *connection, entry);
          progressed = progressed || !entry.exists;
          entry.exists = true;
        } catch (const SqlError& error) {
          if (error.reason() != Reason::kSqlFailed && error.reason() != Reason::kAccessDenied)
            throw;
          failures.push_back(entry.destination.Omitted(Abbreviate(error.what(), 300)));
        }
      }
      progressed = progressed && !failures.empty();
    }
    if (phase != ObjectPhase::kAfterRows && !failures.empty() &&
        !attempt_.request().import.skip_unsupported) {
      throw Error(Reason::kUnsupportedSchema, "cannot create {}", ListSome(PhrasesFor(failures)));
    }
    failures_.insert(failures_.end(), failures.begin(), failures.end());
  });
}

void ObjectImports::Finish() {
  if (!checkpoint_) return;
  if (!failures_.empty() && !attempt_.request().import.skip_unsupported) {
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
  std::set<std::string> databases;
  for (const Entry& entry : objects_) databases.insert(entry.destination.name.database);
  // Only the names of views and sequences can differ in letter case alone.
  const auto key_of = [](const Object& object) {
    return std::pair(object.kind,
                     IsStoredProgram(object.kind) ? ToLower(object.Quoted()) : object.Quoted());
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
    const auto found = existing.find(key_of(entry.destination));
    entry.exists = found != existing.end();
    if (entry.exists && !EqualsIgnoringCase(found->second, entry.destination.table))
      entry.other_table = found->second;
  }
}

void ObjectImports::CreateOne(DumpLoader& loader, Connection& connection, const Entry& entry) {
  const DumpedObject& source = *entry.source;
  const Object& object = entry.destination;
  if (!entry.exists) {
    ApplySettings(connection, source.settings);
    if (!object.name.database.empty()) connection.Execute("USE " + QuoteName(object.name.database));
    connection.Execute(
        ObjectStatement(CreateOf(loader, source), source, renamer_, attempt_.request().import));
  }
  if (source.last_value.empty() || (entry.exists && stage_ == TableStage::kDone)) return;
  link_.dialect().AdvanceSequence(connection, object.name, source.last_value);
}

}  // namespace headroom
