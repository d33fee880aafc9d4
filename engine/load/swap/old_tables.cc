#include "engine/load/swap/old_tables.h"

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/swap/swap_constraints.h"
#include "engine/load/swap/swap_triggers.h"
#include "engine/load/target/existing_tables.h"
#include "engine/load/target/gentle_ddl.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {

std::string SuffixOfOld(const ImportRun& run) {
  return "_old_" + Checksum::Of(run.fingerprint + run.run_id).substr(0, 6);
}

TableName NameApart(const TableName& table, const std::string& suffix) {
  constexpr size_t kLongest = 52;
  return {table.database, Suffixed(table.table, suffix, kLongest)};
}

void DisposeOfOld(Attempt& attempt, ServerLink& link, const ImportRun& run,
                  const std::vector<TableName>& tables, bool keeps) {
  Connection& connection = link.control();
  const std::string suffix = SuffixOfOld(run);
  for (const TableName& table : tables)
    AwaitDdl(attempt, link, connection, NameApart(table, suffix));
  ExistingTables existing(connection);
  std::vector<TableName> old;
  for (const TableName& table : tables) {
    if (existing.Find(NameApart(table, suffix))) old.push_back(NameApart(table, suffix));
  }
  // Where a RENAME may have bound them to the new parents, they cannot wait for their tables to go.
  if (keeps || !link.traits().rename_follows_constraints) {
    const std::vector<std::string> lost = SetOldForeignKeysApart(attempt, link, old, suffix);
    if (keeps && !lost.empty()) {
      attempt.tracker().Note(
          fmt::format("These foreign keys of the old tables are dropped, so that they hold up no "
                      "live table: {}.",
                      ListSome(lost, 10)));
    }
  }
  for (const TableName& table : old) {
    if (keeps) {
      RenameOldTriggers(link, table, suffix);
      continue;
    }
    RunGently(attempt, link, connection, [&] {
      ExecuteIn(connection, link.dialect(), table.database,
                "DROP TABLE IF EXISTS " + table.Quoted());
    });
  }
}

void DisposeOfAbandoned(Attempt& attempt, ServerLink& link, const std::vector<TableName>& tables,
                        const std::string& spared) {
  const ImportOptions& options = attempt.request().import;
  if (options.dry_run) return;
  const ImportRun any{.schema = options.checkpoint_schema};
  std::vector<std::pair<ImportRun, bool>> swaps;
  QueryRun(
      link.control(), any,
      fmt::format("SELECT t.fingerprint, t.run_id, f.rows_done FROM {} t JOIN {} f ON f.id = t.id "
                  "AND f.file = {} "
                  "WHERE t.target_database = '' AND t.target_table LIKE '{}%' AND t.id <> '{}'",
                  any.TablesTable().Quoted(), any.FilesTable().Quoted(), size_t{kKeepsOldSlot},
                  kSwapMark, spared),
      [&](const Row& row) {
        swaps.emplace_back(ImportRun{std::string(row[0]), std::string(row[1]), any.schema},
                           row.Integer(2) != 0);
      });
  for (const auto& [run, keeps] : swaps) DisposeOfOld(attempt, link, run, tables, keeps);
}

}  // namespace headroom
