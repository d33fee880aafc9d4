#include "engine/load/target/deferred_indexes.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/target/index_build.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

std::string FromWhere(const ImportRun& run, const TableName& table) {
  return fmt::format("FROM {} WHERE target_database = {} AND target_table = {}",
                     run.IndexesTable().Quoted(), QuoteString(table.database),
                     QuoteString(table.table));
}

std::vector<Index> ReadDeferred(Connection& connection, const TableCheckpoint& table) {
  const auto row =
      connection.FirstRow("SELECT definitions " + FromWhere(table.run(), table.destination()));
  return row.empty() ? std::vector<Index>() : PlainIndexesIn("(" + row[0] + ")");
}

// Returns false if the table has such a list already.
bool TryList(Connection& connection, const Dialect& dialect, const TableCheckpoint& table,
             const std::vector<Index>& indexes) {
  const std::string list = table.run().IndexesTable().Quoted();
  const InDatabase in_schema(connection, dialect, table.run().schema);
  connection.Execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (target_database VARCHAR(64) NOT NULL, target_table "
      "VARCHAR(64) NOT NULL, definitions MEDIUMBLOB NOT NULL, PRIMARY KEY (target_database, "
      "target_table)) {}",
      list, CheckpointTableOptions()));
  std::vector<std::string> definitions(indexes.size());
  std::ranges::transform(indexes, definitions.begin(), &Index::definition);
  return connection.Execute(fmt::format(
             "INSERT IGNORE INTO {} VALUES ({}, {}, {})", list,
             QuoteString(table.destination().database), QuoteString(table.destination().table),
             QuoteBytes(fmt::to_string(fmt::join(definitions, ", "))))) == 1;
}

// Only with its checks on does MariaDB keep an index that another table's foreign key needs.
void Drop(Connection& connection, const TableName& name, const std::vector<Index>& indexes) {
  std::vector<std::string> drops;
  drops.reserve(indexes.size());
  for (const Index& index : indexes) drops.push_back("DROP INDEX " + QuoteName(index.name));
  connection.Execute("SET SESSION foreign_key_checks = 1");
  connection.Execute(fmt::format("ALTER TABLE {} {}", name.Quoted(), fmt::join(drops, ", ")));
}

}  // namespace

std::set<TableName> ListDeferred(Connection& connection, const ImportRun& run) {
  std::set<TableName> tables;
  try {
    QueryCheckpoints(connection,
                     "SELECT target_database, target_table FROM " + run.IndexesTable().Quoted(),
                     [&](const Row& row) {
                       tables.insert({std::string(row[0]), std::string(row[1])});
                     });
  } catch (const SqlError& error) {
    // An account that has rights on the two other tables alone has deferred nothing.
    if (error.reason() != Reason::kAccessDenied) throw;
  }
  return tables;
}

void DeferIndexes(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table) {
  const TableCheckpoint& checkpoint = table.checkpoint;
  Connection& connection = loader.connection();
  const TableName& name = table.load_name;
  if (!link.dialect().ReadSorting(connection)) return;
  const auto ticket = loader.session().Admit(link.planner().NarrowCost());
  WithTableLock(attempt, link, loader, checkpoint, [&] {
    if (checkpoint.ReadStage(connection) != TableStage::kLoading) return;  // It is another's now.
    const Table described = DescribeTable(connection, link.dialect(), name);
    const auto indexes = DeferrableIndexes(ShowCreateTable(connection, name), described);
    if (indexes.empty() ||
        BuildCost(link, connection, indexes, described, table.size).bytes > link.planner().room()) {
      return;
    }
    try {
      // The order matters: a rival that has loaded no row yet will find the list when it has.
      if (TryList(connection, link.dialect(), checkpoint, indexes) &&
          !checkpoint.CountsRows(connection)) {
        const InDatabase in_database(connection, link.dialect(), name.database);
        Drop(connection, name, indexes);
        table.lacks_indexes = true;
      }
    } catch (const SqlError& error) {
      if (error.ended_connection()) throw;
      spdlog::debug("{} is loaded with its indexes in place: {}", name.Display(), error.what());
    }
    connection.Execute("SET SESSION foreign_key_checks = 0");
  });
}

void BuildDeferred(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table) {
  const TableCheckpoint& checkpoint = table.checkpoint;
  Connection& connection = loader.connection();
  const TableName& name = table.load_name;
  const Table described = DescribeTable(connection, link.dialect(), name);
  // An earlier attempt may have had more room.
  const Cost sorting =
      BuildCost(link, connection, ReadDeferred(connection, checkpoint), described, table.size);
  const bool sorts = sorting.bytes <= link.planner().room();
  const auto ticket = loader.session().Admit(sorts ? sorting : link.planner().NarrowCost());
  WithTableLock(attempt, link, loader, checkpoint, [&] {
    const std::vector<Index> present = PlainIndexesIn(ShowCreateTable(connection, name));
    std::vector<Index> additions;
    for (const Index& index : ReadDeferred(connection, checkpoint)) {
      if (std::ranges::count(present, index.name, &Index::name) > 0) continue;
      if (index.IsOnColumnsOf(described)) {
        additions.push_back(index);
      } else {
        attempt.tracker().Note(
            fmt::format("{} has lost a column of its index {}, which an earlier import had put "
                        "off, so that is not built.",
                        name.Display(), index.name));
      }
    }
    if (!additions.empty()) {
      AdvanceStages(connection, {&checkpoint}, TableStage::kIndexing);
      AddIndexes(attempt, link, connection, name, additions, sorts);
    }
    ForgetDeferred(connection, checkpoint.run(), name);
  });
  table.lacks_indexes = false;
}

void ForgetDeferred(Connection& connection, const ImportRun& run, const TableName& table) {
  connection.Execute("DELETE " + FromWhere(run, table));
}

void NoteMissingIndexes(Tracker& tracker, const std::deque<TableImport>& tables) {
  std::vector<std::string> names;
  for (const TableImport& table : tables) {
    if (table.lacks_indexes) names.push_back(table.destination.Display());
  }
  if (!names.empty()) NoteMissingIndexes(tracker, tables.front().checkpoint.run(), names);
}

void NoteMissingIndexes(Tracker& tracker, const ImportRun& run,
                        const std::vector<std::string>& tables) {
  tracker.Note(
      fmt::format("These tables lack the indexes that {} lists, until an import of a folder into "
                  "them has loaded its rows: {}.",
                  run.IndexesTable().Display(), ListSome(tables)));
}

}  // namespace headroom
