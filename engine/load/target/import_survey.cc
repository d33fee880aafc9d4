#include "engine/load/target/import_survey.h"

#include <algorithm>
#include <set>

#include "engine/base/locate.h"
#include "engine/load/csv/csv_table.h"
#include "engine/load/plan/import_checks.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/existing_tables.h"
#include "engine/load/target/table_setup.h"
#include "engine/source/decryption.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

void CheckNames(const Manifest& manifest, const JobRequest& request, const TableFilter& filter,
                const Renamer& renamer) {
  std::vector<std::string> databases;
  for (const DumpedDatabase& database : manifest.databases) databases.push_back(database.name);
  std::vector<TableName> tables;
  for (const DumpedTable& table : manifest.tables) tables.push_back(table.name);
  for (const DumpedObject& dumped : manifest.objects) {
    const ObjectKind kind = dumped.object.kind;
    if (kind == ObjectKind::kView || kind == ObjectKind::kSequence)
      tables.push_back(dumped.object.name);
  }
  const bool has_program = std::ranges::any_of(manifest.objects, [&](const DumpedObject& dumped) {
    return IsStoredProgram(dumped.object.kind) && IsSelected(dumped.object, filter);
  });
  // The dump may have had the same exclusions, and the latest one may no longer have their tables.
  RequireMatches(databases, tables, has_program, filter, renamer,
                 request.MeansLatest() ? request.tables : manifest.filter.value_or(request.tables));
}

const DumpedDatabase* DatabaseOf(const Manifest& manifest, const TableName& table) {
  const auto found = std::ranges::find(manifest.databases, table.database, &DumpedDatabase::name);
  if (found == manifest.databases.end()) {
    throw Error(Reason::kDumpDamaged, "the manifest lists {} but not its database",
                table.Display());
  }
  return &*found;
}

// A server that ignores letter case would load two such tables into one.
void RequireDistinctNames(Connection& connection, const std::deque<TableImport>& tables) {
  if (connection.Integer("SELECT @@lower_case_table_names") == 0) return;
  std::set<std::string> names;
  for (const TableImport& table : tables) {
    const TableName& name = table.destination.name;
    if (names.insert(ToLower(name.Quoted())).second) continue;
    throw Error(
        Reason::kInvalidSpec,
        "the server ignores letter case in names, so two tables would both become {}; rename one",
        name.Display());
  }
}

}  // namespace

CompleteDump OpenDump(Attempt& attempt, ServerLink& link, const Input& input) {
  if (attempt.request().import.csv != CsvOptions{})
    return CompleteDump(SurveyCsv(attempt, link, input).manifest);
  if (!input.file.empty()) {
    throw Error(
        Reason::kInvalidSpec,
        "{} is one file, whose rows cannot be compared with a server's; give a dump's folder",
        input.location());
  }
  CompleteDump dump(*input.folder, attempt.job_memory(), attempt.stop());
  const JobRequest& request = attempt.request();
  RequireKey(dump.manifest(), request.identities);
  // A series may have begun without encryption.
  if (!dump.manifest().IsEncrypted() && !request.MeansLatest() && !request.into_scratch &&
      !request.ReplaysLog())
    RefuseKeys(request.identities, input.location());
  if (request.import.masked && !dump.manifest().masked) {
    throw Error(Reason::kInvalidSpec,
                "{} is not masked, and masked (--masked) takes no other dump; name one that is",
                input.location());
  }
  return dump;
}

ImportSelection SelectTables(const CompleteDump& dump, const ImportRun& run,
                             const JobRequest& request, const Renamer& renamer) {
  const Manifest& manifest = dump.manifest();
  const TableFilter filter(request.tables);
  CheckNames(manifest, request, filter, renamer);

  std::vector<const DumpedTable*> chosen;
  std::set<std::string> databases_with_tables;
  for (const DumpedTable& table : manifest.tables) {
    if (filter.Matches(table.name)) chosen.push_back(&table);
    databases_with_tables.insert(table.name.database);
  }
  std::ranges::stable_sort(chosen, std::greater(), &DumpedTable::DataBytes);

  ImportSelection selection;
  std::set<TableName> destinations;
  for (const DumpedTable* table : chosen) {
    TableName destination = renamer.Table(table->name);
    if (!destinations.insert(destination).second) {
      throw Error(Reason::kInvalidSpec, "two tables would both become {}; change the renames",
                  destination.Display());
    }
    Locating({destination.Display()}, [&] {
      dump.RequirePresent(table->schema);
      for (const DataFile& file : table->files) dump.RequirePresent(file.stored);
    });
    selection.databases.try_emplace(destination.database, DatabaseOf(manifest, table->name));
    selection.tables.emplace_back(run, *table, destination, manifest.content == Content::kData,
                                  request.import.if_exists);
  }
  for (const DumpedObject& dumped : manifest.objects) {
    if (!IsSelected(dumped.object, filter)) continue;
    dump.RequirePresent(dumped.schema);
    selection.objects.push_back(&dumped);
    if (dumped.object.kind == ObjectKind::kPolicy) continue;
    selection.databases.try_emplace(renamer.Destination(dumped.object).name.database,
                                    DatabaseOf(manifest, dumped.object.name));
  }
  for (const DumpedDatabase& database : manifest.databases) {
    if (!databases_with_tables.contains(database.name) && filter.MatchesWhole(database.name)) {
      selection.databases.try_emplace(renamer.Database(database.name), &database);
    }
  }
  for (const auto& [name, database] : selection.databases) dump.RequirePresent(database->schema);
  for (const auto& [name, database] : selection.databases) RequireRoomFor({name, ""}, run);
  for (const TableName& destination : destinations) RequireRoomFor(destination, run);
  RequireSuited(manifest.content, request.import.if_exists);
  if (manifest.content == Content::kSchema && request.import.content != Content::kSchema &&
      request.import.if_exists == IfExists::kSwap) {
    throw Error(Reason::kInvalidSpec,
                "the dump has no rows, so a swap would empty the live tables; if that is meant, "
                "set content (--content) to Schema");
  }
  return selection;
}

std::vector<TableName> DestinationsOf(const ImportSelection& selection) {
  std::vector<TableName> names;
  for (const TableImport& table : selection.tables) names.push_back(table.destination.name);
  return names;
}

// A file's entries take about as much memory as four columns do.
void SizeForDump(ServerLink& link, const Manifest& manifest) {
  int64_t files = 0;
  for (const DumpedTable& table : manifest.tables) files += 2 + std::ssize(table.files);
  for (const DumpedObject& dumped : manifest.objects)
    files += std::ssize(dumped.create) / CatalogCost(0, 4);
  if (manifest.foreign)
    link.planner().ChargeWorkers(manifest.foreign->decompressor_memory - kDecompressorCost);
  link.planner().SizeFor(std::ssize(manifest.tables), 4 * files);
}

void InspectTarget(Attempt& attempt, ServerLink& link, const ImportRun& run,
                   std::deque<TableImport>& tables, bool finished) {
  Connection& connection = link.control();
  RequireDistinctNames(connection, tables);
  ExistingTables existing(connection);
  std::map<std::string, StoredTable> stored;
  const auto read_checkpoints = [&] {
    stored.clear();  // Two copies could pass the job's memory.
    stored = ReadRun(connection, run);
    if (attempt.retry_state().restart) stored.clear();
  };
  // A rival attempt writes a table's checkpoint before it creates the table, and commits rows with
  // their count and their stage. So the reads go in this order: tables, counts, rows, stages.
  for (const TableImport& table : tables) existing.Find(table.load_name);
  read_checkpoints();
  std::vector<std::pair<TableImport*, TableFacts>> undecided;
  for (TableImport& table : tables) {
    const auto checkpoint = stored.find(table.checkpoint.id());
    const bool is_begun = checkpoint != stored.end();
    if (finished && !is_begun && existing.Find(table.destination.name)) table.Skip();
    if (table.action) continue;
    const std::optional<bool> transactional = existing.Find(table.load_name);
    undecided.emplace_back(
        &table, TableFacts{.exists = transactional.has_value(),
                           .counts_rows = is_begun && !checkpoint->second.positions.empty(),
                           .empty = transactional && (is_begun || !table.changes.defines) &&
                                    IsEmpty(connection, table),
                           .transactional = transactional.value_or(true)});
  }
  read_checkpoints();
  const std::set<TableName> deferred = ListDeferred(connection, run);

  Refusals refusals;
  std::vector<std::string> emptied;
  for (auto& [undecided_table, facts] : undecided) {
    TableImport& table = *undecided_table;
    const TableName& name = table.load_name;
    const auto checkpoint = stored.find(table.checkpoint.id());
    if (checkpoint != stored.end()) facts.stage = checkpoint->second.stage;
    if (facts.stage == TableStage::kDone && facts.counts_rows && facts.empty)
      emptied.push_back(name.Display());

    const TableAction action =
        DecideTable(table.changes, facts, attempt.request().import.if_exists);
    table.action = action;
    table.transactional = facts.transactional;
    table.lacks_indexes = deferred.contains(name);
    refusals.Add(action, name.Display());
    if (table.action != TableAction::kResume) continue;
    table.stage = checkpoint->second.stage;
    for (const auto& [file, rows] : checkpoint->second.positions) {
      if (file < table.counted_rows.size() && !table.other_shards_files.contains(file))
        attempt.tracker().AddEarlier(table.CountUpTo(file, rows));
    }
  }
  if (!emptied.empty()) {
    attempt.tracker().Note(
        fmt::format("These tables were imported and have been emptied since; a new run ID would "
                    "load them again: {}.",
                    ListSome(emptied)));
  }
  refusals.ThrowIfAny();
}

}  // namespace headroom
