#include "engine/load/checks/dump_checks.h"

#include <algorithm>
#include <mutex>

#include "engine/dumpfile/layout.h"
#include "engine/load/checks/rehearsal.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

// A CSV file has no definition.
template <typename Dumped>
std::set<std::string> CollationsOf(DumpLoader& loader, const Dumped& dumped) {
  if (dumped.create.empty() && dumped.schema.name.empty()) return {};
  Tokens create =
      Tokenize(dumped.create.empty() ? loader.ReadCreateStatement(dumped.schema) : dumped.create);
  if (OmitsGeneralCollation(loader.manifest().server_version)) SpellOutGeneralCollation(create);
  return CollationsIn(create);
}

void CheckCollations(const ImportOptions& options, DumpLoader& loader,
                     const ImportSelection& selection, const ObjectImports& objects) {
  const std::vector<std::string> existing = ListDatabases(loader.connection());
  for (const auto& [name, source] : selection.databases) {
    if (!std::ranges::binary_search(existing, name))
      RequireCollation(loader.connection(), name, loader.ReadDatabaseDefinition(*source).create);
  }
  if (options.collations.empty()) return;
  std::set<std::string> used = objects.Collations(loader);
  for (const auto& [name, source] : selection.databases) used.merge(CollationsOf(loader, *source));
  for (const TableImport& table : selection.tables) used.merge(CollationsOf(loader, table.source));
  RequireCollationsUsed(options.collations, used);
}

}  // namespace

std::vector<TableResult> CheckDump(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
                                   const Renamer& renamer, ImportSelection& selection,
                                   ObjectImports& objects, Swap* swap) {
  const ImportOptions& options = attempt.request().import;
  Obstacles obstacles;
  DumpLoader& first = loaders.LoaderAt(0);
  first.Retrying("the definitions", [&] {
    CheckCollations(options, first, selection, objects);
    obstacles = objects.Check(first);
  });
  if (swap != nullptr) {
    loaders.ForEach(
        selection.tables, [&](const TableImport& table) { return swap->Takes(table); },
        [&](DumpLoader& loader, TableImport& table) {
          PlaceCreateTable(loader.ReadTableDefinition(table.source).create, table.source.name,
                           table, renamer, options)
              .AddTo(table);
        });
    swap->NameChecks();
  }
  std::mutex mutex;
  loaders.ForEach(
      selection.tables,
      [](const TableImport& table) { return table.stage <= TableStage::kLoading; },
      [&](DumpLoader& loader, TableImport& table) {
        const Obstacles found = Preflight(attempt, link, loader, renamer, table);
        const std::scoped_lock lock(mutex);
        obstacles.Add(found);
      });
  std::vector<const TableRecord*> records = objects.Records();
  const bool has_nothing = selection.tables.empty()
                               ? records.empty()
                               : std::ranges::all_of(selection.tables, &TableImport::left_out);
  Accept(attempt, obstacles, has_nothing);
  if (swap != nullptr) swap->Check();
  if (swap != nullptr && swap->exchanged()) return {};
  for (const TableImport& table : selection.tables) {
    if (!table.left_out && (swap == nullptr || swap->Takes(table))) records.push_back(&table);
  }
  return Rehearse(attempt, link, records);
}

}  // namespace headroom
