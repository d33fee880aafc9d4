#include "engine/load/target/deferred_indexes.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/target/index_build.h"
#include "engine/load/target/table_setup.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

std::string FromWhere(const ImportRun& run, const TableName& table) {
  return fmt::format("FROM {} WHERE target_database = {} AND target_table = {}",
                     run.IndexesTable().Quoted(), QuoteString(table.database),
                     QuoteString(table.table));
}

// Returns the listed keys that the table lacks.
SecondaryKeys ReadMissing(Connection& connection, const ImportRun& run, const TableName& table) {
  const auto row = connection.FirstRow("SELECT definitions " + FromWhere(run, table));
  if (row.empty()) return {};
  SecondaryKeys listed = KeysIn("(" + row[0] + ")");
  const SecondaryKeys present = KeysIn(ShowCreateTable(connection, table));
  for (const auto kind : {&SecondaryKeys::indexes, &SecondaryKeys::foreign_keys}) {
    std::erase_if(listed.*kind, [&](const Index& key) {
      return std::ranges::count(present.*kind, key.name, &Index::name) > 0;
    });
  }
  return listed;
}

// Returns false if the table has such a list already.
bool TryList(Connection& connection, const Dialect& dialect, const TableCheckpoint& table,
             const SecondaryKeys& keys) {
  const std::string list = table.run().IndexesTable().Quoted();
  const InDatabase in_schema(connection, dialect, table.run().schema);
  connection.Execute(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (target_database VARCHAR(64) NOT NULL, target_table "
      "VARCHAR(64) NOT NULL, definitions MEDIUMBLOB NOT NULL, PRIMARY KEY (target_database, "
      "target_table)) {}",
      list, CheckpointTableOptions()));
  std::vector<std::string> definitions;
  for (const auto* kind : {&keys.indexes, &keys.foreign_keys})
    std::ranges::transform(*kind, std::back_inserter(definitions), &Index::definition);
  return connection.Execute(fmt::format(
             "INSERT IGNORE INTO {} VALUES ({}, {}, {})", list,
             QuoteString(table.destination().database), QuoteString(table.destination().table),
             QuoteBytes(fmt::to_string(fmt::join(definitions, ", "))))) == 1;
}

// Only with its checks on does MariaDB keep an index that another table's foreign key needs.
void Drop(Connection& connection, const TableName& name, const SecondaryKeys& keys) {
  std::vector<std::string> drops;
  drops.reserve(keys.foreign_keys.size() + keys.indexes.size());
  for (const Index& key : keys.foreign_keys)
    drops.push_back("DROP FOREIGN KEY " + QuoteName(key.name));
  for (const Index& index : keys.indexes) drops.push_back("DROP INDEX " + QuoteName(index.name));
  connection.Execute("SET SESSION foreign_key_checks = 1");
  connection.Execute(fmt::format("ALTER TABLE {} {}", name.Quoted(), fmt::join(drops, ", ")));
}

void RemoveLost(Tracker& tracker, const Table& table, std::vector<Index>& keys) {
  std::erase_if(keys, [&](const Index& key) {
    if (key.IsOnColumnsOf(table)) return false;
    tracker.Note(fmt::format(
        "{} has lost a column of its index {}, which an earlier import had put off, so that is not "
        "built.",
        table.name.Display(), key.name));
    return true;
  });
}

// Building a unique index is what checks it.
void BuildIndexes(Attempt& attempt, ServerLink& link, Loader& loader, const ImportRun& run,
                  const TableRecord& table) try {
  Connection& connection = loader.connection();
  const TableName& name = table.load_name;
  WithTableLock(attempt, link, loader, {run, {}, name}, [&] {
    const Table described = DescribeTable(connection, link.dialect(), name);
    std::vector<Index> missing = ReadMissing(connection, run, name).indexes;
    RemoveLost(attempt.tracker(), described, missing);
    const IndexBuilds builds(
        link, connection, described,
        {std::max(table.size.rows, described.estimated_rows),
         table.CreatesTable() || table.action == TableAction::kResume ? table.size.bytes
                                                                      : described.estimated_bytes});
    // An earlier attempt may have had more room.
    const bool sorts =
        std::ranges::all_of(missing, [&](const Index& one) { return builds.Fit({one}); });
    for (const std::vector<Index>& group :
         GroupToFit(missing, [&](const auto& some) { return !sorts || builds.Fit(some); })) {
      const auto add = [&] { AddIndexes(attempt, link, connection, name, group, sorts); };
      if (sorts) {
        builds.Run(loader.session(), group, add);
      } else {
        const auto ticket = loader.session().Admit(link.planner().NarrowCost());
        add();
      }
    }
  });
} catch (const SqlError& error) {
  if (error.code() != kSqlDuplicateKey) throw;
  throw Error(
      Reason::kRowRejected,
      "{} cannot get a unique key, because two of its rows have the same value: {}; correct "
      "the input or its collations, and import it with ifExists Replace",
      table.destination.Display(), error.what());
}

// Admission only makes builds take turns. Each session that has had one still keeps its buffers.
int CountBuilders(ServerLink& link, const ImportRun& run, const std::vector<TableRecord*>& tables) {
  Connection& connection = link.control();
  if (tables.size() == 1 || link.plan().threads == 1) return link.plan().threads;
  Bytes most = 1;
  for (const TableRecord* table : tables) {
    const Table described = DescribeColumns(connection, link.dialect(), table->load_name);
    std::vector<Index> missing = ReadMissing(connection, run, table->load_name).indexes;
    std::erase_if(missing, [&](const Index& key) { return !key.IsOnColumnsOf(described); });
    most =
        std::max(most, IndexBuilds(link, connection, described, table->size).RetainedBy(missing));
  }
  return static_cast<int>(std::clamp<Bytes>(link.planner().room() / most, 1, link.plan().threads));
}

// With the checks off, this changes only the definition. It locks the parents too, and so must not
// meet the building of their indexes.
void AddForeignKeys(Attempt& attempt, ServerLink& link, Loader& loader, const ImportRun& run,
                    TableRecord& table) {
  Connection& connection = loader.connection();
  const TableName& name = table.load_name;
  WithTableLock(attempt, link, loader, {run, {}, name}, [&] {
    std::vector<Index> missing = ReadMissing(connection, run, name).foreign_keys;
    if (!missing.empty())
      RemoveLost(attempt.tracker(), DescribeColumns(connection, link.dialect(), name), missing);
    if (!missing.empty()) AddIndexes(attempt, link, connection, name, missing, /*sorts=*/true);
    ForgetDeferred(connection, run, name);
  });
  table.lacks_indexes = false;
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

void DeferIndexes(Attempt& attempt, ServerLink& link, Loader& loader, TableRecord& table,
                  const TableCheckpoint& checkpoint, std::set<std::string> referenced) {
  Connection& connection = loader.connection();
  const TableName& name = table.load_name;
  if (!link.dialect().ReadSorting(connection)) return;
  // A unique index must be one that can be built without sorting, should that fail. It stays if it
  // is to find duplicates as the rows come.
  const DeferralRules rules{CanAddRowByRow(link, {{.unique = true}}) &&
                                attempt.request().import.if_duplicate == IfDuplicate::kFail,
                            std::move(referenced)};
  const auto ticket = loader.session().Admit(link.planner().NarrowCost());
  WithTableLock(attempt, link, loader, checkpoint, [&] {
    if (checkpoint.ReadStage(connection) != TableStage::kLoading) return;  // It is another's now.
    const Table described = DescribeTable(connection, link.dialect(), name);
    const SecondaryKeys keys = DeferrableKeys(ShowCreateTable(connection, name), described, rules);
    const IndexBuilds builds(link, connection, described, table.size);
    if (keys.indexes.empty() ||
        !std::ranges::all_of(keys.indexes, [&](const Index& one) { return builds.Fit({one}); }))
      return;
    try {
      // The order matters: a rival that has loaded no row yet will find the list when it has.
      if (TryList(connection, link.dialect(), checkpoint, keys) && IsEmpty(connection, table)) {
        const InDatabase in_database(connection, link.dialect(), name.database);
        Drop(connection, name, keys);
        table.lacks_indexes = true;
      }
    } catch (const SqlError& error) {
      if (error.ended_connection()) throw;
      spdlog::debug("{} is loaded with its indexes in place: {}", name.Display(), error.what());
    }
    connection.Execute("SET SESSION foreign_key_checks = 0");
  });
}

void BuildDeferred(Attempt& attempt, ServerLink& link, Loader& loader, const ImportRun& run,
                   TableRecord& table) {
  BuildIndexes(attempt, link, loader, run, table);
  AddForeignKeys(attempt, link, loader, run, table);
}

void BuildDeferred(Attempt& attempt, ServerLink& link, Loaders& loaders, const ImportRun& run,
                   const std::vector<TableRecord*>& tables) {
  if (tables.empty()) return;
  attempt.tracker().SetStage("Indexing");
  WorkerPool indexes = attempt.NewPool(CountBuilders(link, run, tables));
  WorkerPool foreign_keys = attempt.NewPool(1);
  for (TableRecord* table : tables) {
    loaders.Submit(indexes, *table, [&, table](int index) {
      BuildIndexes(attempt, link, loaders.At(index), run, *table);
    });
    loaders.Submit(foreign_keys, *table, [&, table](int index) {
      AddForeignKeys(attempt, link, loaders.At(index), run, *table);
    });
  }
  link.Run(indexes, Work::kIndexing);
  link.Run(foreign_keys);
}

void ForgetDeferred(Connection& connection, const ImportRun& run, const TableName& table) {
  connection.Execute("DELETE " + FromWhere(run, table));
}

}  // namespace headroom
