#include "engine/import/object_imports.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/import/dry_run.h"
#include "engine/import/object_statement.h"
#include "engine/import/object_steps.h"
#include "engine/import/table_lock.h"
#include "engine/import/table_steps.h"

namespace headroom {
namespace {

// To other servers a table's placement is a comment.
bool IsIrrelevant(JobContext& context, ObjectKind kind) {
  return kind == ObjectKind::kPolicy &&
         (!context.traits().placement_policies ||
          std::ranges::count(
              context.control().FirstRow("SHOW VARIABLES LIKE 'tidb_placement_mode'"), "IGNORE") >
              0);
}

std::string CreateOf(ImportWorker& worker, const DumpedObject& dumped) {
  return dumped.create.empty() ? worker.ReadCreateStatement(dumped.schema) : dumped.create;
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

ObjectImports::ObjectImports(JobContext& context, const ImportRun& run, const Renamer& renamer,
                             const std::vector<const DumpedObject*>& selected, Content content)
    : context_(context), renamer_(renamer) {
  Checksum names;
  for (const DumpedObject* dumped : selected) {
    const Object& object = dumped->object;
    if (IsIrrelevant(context, object.kind)) continue;
    if (Holds(context.traits(), object.kind)) {
      names.Add(
          objects_.emplace_back(Entry{dumped, renamer.Destination(object)}).destination.Quoted());
    } else {
      unsupported_.push_back(object.Display());
    }
  }
  if (objects_.empty()) return;
  checkpoint_.emplace(run, no_table_, TableName{"", "objects " + names.Hex()});

  // In this order: a rival attempt writes the checkpoint before it creates anything.
  FindExisting();
  // As when a table is restored beside the live one, whose triggers must stay.
  std::erase_if(objects_, [&](const Entry& entry) {
    if (!entry.other_table.empty()) {
      unsupported_.push_back(fmt::format("{}, whose name a trigger of {} has",
                                         entry.destination.Display(), entry.other_table));
    }
    return !entry.other_table.empty();
  });
  const std::map<std::string, StoredTable> stored = ReadRun(context.control(), run);
  const auto found = stored.find(checkpoint_->id());
  if (found != stored.end() && !context.request().restart) stage_ = found->second.stage;
  if (stage_ || content == Content::kData || context.request().import.if_exists != IfExists::kFail)
    return;
  std::vector<std::string> in_the_way;
  for (const Entry& entry : objects_) {
    // A placement policy belongs to the whole cluster, so one that is there is used as it is.
    if (entry.exists && entry.destination.kind != ObjectKind::kPolicy)
      in_the_way.push_back(entry.destination.Display());
  }
  if (!in_the_way.empty()) RefuseTables(TableAction::kRefuseExisting, in_the_way);
}

bool ObjectImports::AllDone() const {
  return objects_.empty() ||
         (stage_ == TableStage::kDone && std::ranges::all_of(objects_, &Entry::exists));
}

bool ObjectImports::IsReplaced(const Entry& entry) const {
  return entry.exists && stage_ <= TableStage::kCreating &&
         entry.destination.kind != ObjectKind::kPolicy &&
         context_.request().import.if_exists == IfExists::kReplace;
}

std::vector<TableResult> ObjectImports::Foresee() const {
  std::vector<TableResult> results;
  for (const Entry& entry : objects_) {
    if (!IsReplaced(entry)) {
      results.push_back({entry.destination.Display(), entry.exists ? kWouldKeep : kWouldCreate});
      continue;
    }
    const std::string grants = DescribeGrantsOn(context_.control(), entry.destination);
    results.push_back({entry.destination.Display(), kWouldReplace,
                       grants.empty() ? "" : "which revokes " + grants});
  }
  return results;
}

void ObjectImports::Check(ImportWorker& worker) {
  const DefinerRights rights(worker.connection());
  const ImportOptions& options = context_.request().import;
  for (const Entry& entry : objects_) {
    const std::string definer = DefinerOf(
        ObjectStatement(CreateOf(worker, *entry.source), *entry.source, renamer_, options),
        entry.destination.kind);
    if (!entry.exists || IsReplaced(entry)) rights.Require(definer, entry.destination);
  }
}

void ObjectImports::Begin(ImportWorker& worker) {
  if (!checkpoint_ || stage_ > TableStage::kCreating) return;
  const bool restart = context_.request().restart;
  WithTableLock(context_, worker, *checkpoint_, [&] {
    Connection& connection = worker.connection();
    if (!restart && checkpoint_->ReadStage(connection) > TableStage::kCreating) return;
    checkpoint_->Begin(connection, /*keeps_rows=*/true);
    for (const Entry& entry : objects_) {
      if (IsReplaced(entry)) DropObject(context_.tracker(), connection, entry.destination);
    }
    checkpoint_->BeginLoading(connection);
  });
}

// A view may use another, so each round creates those whose time has come.
void ObjectImports::Create(ImportWorker& worker, ObjectKind first, ObjectKind last) {
  const auto is_due = [&](const Entry& entry) {
    return entry.destination.kind >= first && entry.destination.kind <= last;
  };
  if (!checkpoint_ || std::ranges::none_of(objects_, is_due)) return;
  WithTableLock(context_, worker, *checkpoint_, [&] {
    FindExisting();
    const auto connection = context_.ConnectAside(context_.stop());
    std::vector<std::string> failures;
    for (bool progressed = true; std::exchange(progressed, false);) {
      failures.clear();
      for (Entry& entry : objects_) {
        if (!is_due(entry)) continue;
        try {
          CreateOne(worker, *connection, entry);
          progressed = progressed || !entry.exists;
          entry.exists = true;
        } catch (const SqlError& error) {
          if (error.reason() != Reason::kSqlFailed && error.reason() != Reason::kAccessDenied)
            throw;
          failures.push_back(
              fmt::format("{}: {}", entry.destination.Display(), Abbreviate(error.what(), 300)));
        }
      }
      progressed = progressed && !failures.empty();
    }
    if (last <= ObjectKind::kSequence && !failures.empty() &&
        !context_.request().import.skip_unsupported) {
      throw Error(Reason::kUnsupportedSchema, "cannot create {}", ListSome(failures));
    }
    failures_.insert(failures_.end(), failures.begin(), failures.end());
  });
}

void ObjectImports::Finish() {
  if (!checkpoint_) return;
  if (!failures_.empty() && !context_.request().import.skip_unsupported) {
    throw Error(
        Reason::kUnsupportedSchema,
        "the data is loaded, but not every object could be created; fix that and run the import "
        "again, or go on without them with skipUnsupported (--skip-unsupported): {}",
        ListSome(failures_));
  }
  if (!failures_.empty())
    context_.tracker().Note(fmt::format("Could not create {}.", ListSome(failures_)));
  AdvanceStages(context_.control(), {&*checkpoint_}, TableStage::kDone);
}

void ObjectImports::FindExisting() {
  Connection& connection = context_.control();
  std::set<std::string> databases;
  for (const Entry& entry : objects_) databases.insert(entry.destination.name.database);
  // Only the names of views and sequences can differ in letter case alone.
  const auto key_of = [](const Object& object) {
    return std::pair(object.kind,
                     IsStoredProgram(object.kind) ? ToLower(object.Quoted()) : object.Quoted());
  };
  std::map<std::pair<ObjectKind, std::string>, std::string> existing;  // With a trigger's table.
  for (const std::string& policy : context_.dialect().ListPolicies(connection, {})) {
    existing[key_of({ObjectKind::kPolicy, {"", policy}})];
  }
  for (const std::string& database : databases) {
    for (const Object& object : ListObjects(connection, context_.dialect(), database))
      existing[key_of(object)] = object.table;
  }
  for (Entry& entry : objects_) {
    const auto found = existing.find(key_of(entry.destination));
    entry.exists = found != existing.end();
    if (entry.exists && !EqualsIgnoringCase(found->second, entry.destination.table))
      entry.other_table = found->second;
  }
}

void ObjectImports::CreateOne(ImportWorker& worker, Connection& connection, const Entry& entry) {
  const DumpedObject& source = *entry.source;
  const Object& object = entry.destination;
  if (!entry.exists) {
    ApplySettings(connection, source.settings);
    if (!object.name.database.empty()) connection.Execute("USE " + QuoteName(object.name.database));
    connection.Execute(
        ObjectStatement(CreateOf(worker, source), source, renamer_, context_.request().import));
  }
  if (source.last_value.empty() || (entry.exists && stage_ == TableStage::kDone)) return;
  AdvanceSequence(connection, context_.traits(), object, source.last_value);
}

}  // namespace headroom
