#include "engine/import/import_survey.h"

#include <algorithm>
#include <set>

#include "engine/base/locate.h"
#include "engine/csv/survey.h"
#include "engine/import/deferred_indexes.h"
#include "engine/import/existing_tables.h"
#include "engine/import/table_steps.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

void CheckNames(const Manifest& manifest, const TableFilter& filter, const Renamer& renamer) {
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
  RequireMatches(databases, tables, has_program, filter, renamer);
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
    const TableName& name = table.checkpoint.destination();
    if (names.insert(ToLower(name.Quoted())).second) continue;
    throw Error(
        Reason::kInvalidSpec,
        "the server ignores letter case in names, so two tables would both become {}; rename one",
        name.Display());
  }
}

}  // namespace

void RequireMatches(const std::vector<std::string>& databases, const std::vector<TableName>& tables,
                    bool has_program, const TableFilter& filter, const Renamer& renamer) {
  renamer.RequireAllUsed(databases, tables);
  const std::optional<std::string> miss = filter.FindMiss(databases, tables);
  const auto matches = [&](const TableName& name) { return filter.Matches(name); };
  if (!miss && (has_program || std::ranges::any_of(tables, matches))) return;
  throw Error(Reason::kNoTablesMatched,
              "{} matches no table in the dump, which holds the databases {}; a filter names "
              "them as dumped, before any rename",
              miss.value_or(filter.description()), ListSome(databases, 10));
}

void RequireRoomFor(const TableName& destination, const ImportRun& run) {
  if (destination.database == kCheckpointSchema) {
    throw Error(Reason::kInvalidSpec, "{} holds Headroom's checkpoints; rename to another database",
                kCheckpointSchema);
  }
  if (destination == run.TablesTable() || destination == run.FilesTable() ||
      destination == run.IndexesTable()) {
    throw Error(Reason::kInvalidSpec,
                "the dump has a table of the same name as one of the checkpoint's in {}; choose "
                "another checkpoint schema",
                run.schema);
  }
}

void RequireSuited(Content content, IfExists if_exists) {
  if (content == Content::kData && if_exists == IfExists::kReplace) {
    throw Error(Reason::kInvalidSpec,
                "an import of data alone cannot replace tables; use ifExists Truncate");
  }
  if (content == Content::kSchema && if_exists == IfExists::kTruncate) {
    throw Error(Reason::kInvalidSpec,
                "an import of the schema alone has no rows to put into truncated tables; use "
                "ifExists Append to keep them, or Replace");
  }
}

CompleteDump OpenDump(JobContext& context, const Input& input) {
  if (const CsvOptions& csv = context.request().import.csv; csv != CsvOptions{})
    return CompleteDump(
        Locating({csv.table, input.file}, [&] { return SurveyCsv(context, input); }));
  if (!input.file.empty()) {
    throw Error(
        Reason::kInvalidSpec,
        "{} is one file, whose rows cannot be compared with a server's; give a dump's folder",
        input.location());
  }
  return {*input.folder, context.job_memory(), context.stop()};
}

ImportSelection SelectTables(const CompleteDump& dump, const ImportRun& run,
                             const JobRequest& request, const Renamer& renamer) {
  const Manifest& manifest = dump.manifest();
  const TableFilter filter(request.tables);
  CheckNames(manifest, filter, renamer);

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
    selection.tables.emplace_back(TableCheckpoint(run, *table, std::move(destination))).data_only =
        manifest.content == Content::kData;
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
  return selection;
}

// A file's entries take about as much memory as four columns do.
void SizeForDump(JobContext& context, const Manifest& manifest) {
  int64_t files = 0;
  for (const DumpedTable& table : manifest.tables) files += 2 + std::ssize(table.files);
  for (const DumpedObject& dumped : manifest.objects)
    files += std::ssize(dumped.create) / CatalogCost(0, 4);
  if (manifest.foreign)
    context.ChargeWorkers(manifest.foreign->decompressor_memory - kDecompressorCost);
  context.SizeFor(std::ssize(manifest.tables), 4 * files);
}

void InspectTarget(JobContext& context, const ImportRun& run, std::deque<TableImport>& tables) {
  Connection& connection = context.control();
  RequireDistinctNames(connection, tables);
  ExistingTables existing(connection);
  // The tables first: a rival attempt writes a table's checkpoint before it creates the table.
  for (const TableImport& table : tables) existing.Find(table.checkpoint.destination());
  std::map<std::string, StoredTable> stored = ReadRun(connection, run);
  if (context.request().restart) stored.clear();
  const std::set<TableName> deferred = ListDeferred(connection, run);

  std::map<TableAction, std::vector<std::string>> refused;
  std::vector<std::string> emptied;
  for (TableImport& table : tables) {
    const TableName& name = table.checkpoint.destination();
    const std::optional<bool> transactional = existing.Find(name);
    TableFacts facts{.exists = transactional.has_value(),
                     .transactional = transactional.value_or(true),
                     .data_only = table.data_only};
    const auto checkpoint = stored.find(table.checkpoint.id());
    if (checkpoint != stored.end()) {
      facts.stage = checkpoint->second.stage;
      facts.counts_rows = !checkpoint->second.positions.empty();
    }
    facts.empty = facts.exists && (facts.stage || facts.data_only) && IsEmpty(connection, name);
    if (facts.stage == TableStage::kDone && facts.counts_rows && facts.empty)
      emptied.push_back(name.Display());

    table.action = DecideTable(facts, context.request().import.if_exists);
    table.transactional = facts.transactional;
    table.lacks_indexes = deferred.contains(name);
    if (table.action >= TableAction::kRefuseExisting)
      refused[table.action].push_back(name.Display());
    if (table.action != TableAction::kResume) continue;
    table.stage = checkpoint->second.stage;
    for (const auto& [file, rows] : checkpoint->second.positions) {
      if (file < table.counted_rows.size() && !table.elsewhere.contains(file))
        context.tracker().AddEarlier(table.CountUpTo(file, rows));
    }
  }
  if (!emptied.empty()) {
    context.tracker().Note(
        fmt::format("These tables were imported and have been emptied since; a new run ID would "
                    "load them again: {}.",
                    ListSome(emptied)));
  }
  if (!refused.empty()) RefuseTables(refused.begin()->first, refused.begin()->second);
}

}  // namespace headroom
