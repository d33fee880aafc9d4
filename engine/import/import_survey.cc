#include "engine/import/import_survey.h"

#include <algorithm>
#include <set>

#include "engine/import/table_steps.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

void CheckNames(const Manifest& manifest, const TableFilter& filter, const Renamer& renamer) {
  std::vector<std::string> databases;
  for (const DumpedDatabase& database : manifest.databases) databases.push_back(database.name);
  std::vector<TableName> tables;
  for (const DumpedTable& table : manifest.tables) tables.push_back(table.name);
  renamer.RequireAllUsed(databases, tables);
  const std::optional<std::string> miss = filter.FindMiss(databases, tables);
  if (miss ||
      std::ranges::none_of(tables, [&](const TableName& name) { return filter.Matches(name); })) {
    throw Error(Reason::kNoTablesMatched,
                "{} matches no table in the dump, which holds the databases {}; a filter names "
                "them as dumped, before any rename",
                miss.value_or(filter.description()), ListSome(databases, 10));
  }
}

const DumpedDatabase* DatabaseOf(const Manifest& manifest, const TableName& table) {
  const auto found = std::ranges::find(manifest.databases, table.database, &DumpedDatabase::name);
  if (found == manifest.databases.end()) {
    throw Error(Reason::kDumpDamaged, "the manifest lists {} but not its database",
                table.Display());
  }
  return &*found;
}

// Whether each table is transactional, by name, for the databases asked about so far.
class ExistingTables {
 public:
  explicit ExistingTables(Connection& connection)
      : connection_(connection),
        folds_case_(connection.Integer("SELECT @@lower_case_table_names") == 1) {}

  std::optional<bool> Find(TableName name) {
    if (folds_case_) name = {ToLower(name.database), ToLower(name.table)};
    if (listed_.insert(name.database).second) {
      for (Table& table : ListTablesIn(connection_, name.database))
        tables_[std::move(table.name)] = table.transactional;
    }
    const auto found = tables_.find(name);
    return found == tables_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  Connection& connection_;
  bool folds_case_;
  std::set<std::string> listed_;
  std::map<TableName, bool> tables_;
};

}  // namespace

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
    dump.RequirePresent(table->schema);
    for (const DataFile& file : table->files) dump.RequirePresent(file.stored);
    selection.databases.try_emplace(destination.database, DatabaseOf(manifest, table->name));
    selection.tables.emplace_back(TableCheckpoint(run, *table, std::move(destination)));
  }
  for (const DumpedDatabase& database : manifest.databases) {
    if (!databases_with_tables.contains(database.name) && filter.MatchesWhole(database.name)) {
      selection.databases.try_emplace(renamer.Database(database.name), &database);
    }
  }
  for (const auto& [name, database] : selection.databases) dump.RequirePresent(database->schema);
  if (selection.databases.contains(std::string(kCheckpointSchema))) {
    throw Error(Reason::kInvalidSpec, "{} holds Headroom's checkpoints; rename to another database",
                kCheckpointSchema);
  }
  return selection;
}

void InspectTarget(JobContext& context, const ImportRun& run, std::deque<TableImport>& tables) {
  Connection& connection = context.control();
  ExistingTables existing(connection);
  // The tables first: a rival attempt writes a table's checkpoint before it creates the table.
  for (const TableImport& table : tables) existing.Find(table.checkpoint.destination());
  std::map<std::string, StoredTable> stored = ReadRun(connection, run);
  if (context.request().restart) stored.clear();

  std::map<TableAction, std::vector<std::string>> refused;
  std::vector<std::string> emptied;
  for (TableImport& table : tables) {
    const TableName& name = table.checkpoint.destination();
    const std::optional<bool> transactional = existing.Find(name);
    TableFacts facts{.exists = transactional.has_value(),
                     .transactional = transactional.value_or(true)};
    const auto checkpoint = stored.find(table.checkpoint.id());
    if (checkpoint != stored.end()) {
      facts.stage = checkpoint->second.stage;
      facts.counts_rows = !checkpoint->second.positions.empty();
      facts.empty = facts.exists && IsEmpty(connection, name);
    }
    if (facts.stage == TableStage::kDone && facts.counts_rows && facts.empty)
      emptied.push_back(name.Display());

    table.action = DecideTable(facts, context.request().import.if_exists);
    table.transactional = facts.transactional;
    if (table.action >= TableAction::kRefuseExisting)
      refused[table.action].push_back(name.Display());
    if (table.action != TableAction::kResume) continue;
    table.stage = checkpoint->second.stage;
    for (const auto& [file, rows] : checkpoint->second.positions) {
      if (file < table.counted_rows.size())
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
