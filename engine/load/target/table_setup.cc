#include "engine/load/target/table_setup.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/checks/preflight.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/table_checks.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

// MariaDB does not wait while another session drops or empties a table that a foreign key joins to
// this one, and calls that a timeout.
void Destroy(Attempt& attempt, ServerLink& link, Connection& connection, std::string_view verb,
             const TableName& table) {
  for (int tries = 0;; ++tries) {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    try {
      ExecuteIn(connection, link.dialect(), table.database,
                fmt::format("{} TABLE {}", verb, table.Quoted()));
      return;
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kLockTimeout || std::chrono::steady_clock::now() > patience ||
          !attempt.BackOff(tries)) {
        throw;
      }
    }
  }
}

// An account that may not empty a table can still fill one that is empty.
void Empty(Attempt& attempt, ServerLink& link, Connection& connection, const TableRecord& table) {
  try {
    Destroy(attempt, link, connection, "TRUNCATE", table.load_name);
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied || !IsEmpty(connection, table)) throw;
  }
}

TableFacts Observe(ServerLink& link, Connection& connection, TableImport& table) {
  const TableName& name = table.load_name;
  const std::optional<Table> found =
      MayExist(connection, name) ? FindTable(connection, link.dialect(), name) : std::nullopt;
  TableFacts facts{.stage = table.checkpoint.ReadStage(connection),
                   .exists = found.has_value(),
                   .transactional = !found || found->transactional};
  // The order matters: rows commit with their count, so a count seen first has its rows in the
  // table.
  facts.counts_rows =
      facts.stage > TableStage::kCreating && table.checkpoint.CountsRows(connection);
  facts.empty = found && (facts.stage || !table.changes.defines) && IsEmpty(connection, table);
  table.stage = facts.stage.value_or(TableStage::kCreating);
  table.transactional = facts.transactional;
  return facts;
}

// Returns the definition.
Tokens Create(Attempt& attempt, ServerLink& link, DumpLoader& loader, const Renamer& renamer,
              Rendezvous& creations, TableImport& table) {
  Connection& connection = loader.connection();
  const DumpedTable& source = table.source;
  std::string create = loader.ReadTableDefinition(source).create;
  // ARCHIVE takes no id below the next one, which the rows then set.
  static const RE2 kArchivesNextId(R"((\n\) ENGINE=ARCHIVE) AUTO_INCREMENT=\d+)", RE2::Latin1);
  if (table.size.rows > 0) RE2::Replace(&create, kArchivesNextId, R"(\1)");
  const InDatabase in_database(connection, link.dialect(), table.load_name.database);
  const std::string sql =
      PlaceCreateTable(create, source.name, table, renamer, attempt.request().import).sql;
  if (link.traits().merges_creations) creations.Meet(link.width());
  connection.Execute(sql);
  if (link.traits().warns_of_ignored_clauses && connection.WarningCount() > 0) {
    connection.Query("SHOW WARNINGS", [&](const Row& row) {
      attempt.tracker().Note(
          fmt::format("On creating a table, {} warned: {}", link.dialect().name(), row[2]));
    });
  }
  Tokens tokens = Tokenize(create);
  // The session's sql_mode lets the server substitute no other engine.
  table.transactional =
      SplitTable(tokens).IsInnoDb() || FindTable(connection, link.dialect(), table.load_name)
                                           .value_or(Table{.transactional = false})
                                           .transactional;
  return tokens;
}

// A checkpoint can say kCreating long before its DDL, so someone else may have made the table.
bool CouldBeOurs(DumpLoader& loader, const TableImport& table) {
  const DumpedTable& source = table.source;
  const std::string found = ShowCreateTable(loader.connection(), table.load_name);
  return std::ranges::includes(
      SplitTable(Tokenize(found)).NamesOfItems(),
      SplitTable(Tokenize(loader.ReadTableDefinition(source).create)).NamesOfItems());
}

// A batch gives each value four more bytes, and none of the rows may be wide there.
bool IsSmall(const ServerLink& link, const TableImport& table) {
  constexpr Bytes kMostOverhead = 32 * kKiB;
  const auto is_narrow = [](const DataFile& file) {
    return file.widest_row < kMinBuffer - kMostOverhead;
  };
  return table.size.bytes < kMinBuffer && std::ranges::all_of(table.source.files, is_narrow) &&
         !MayOutgrowAnalyze(link, table);
}

}  // namespace

bool MayOutgrowAnalyze(const ServerLink& link, const TableImport& table) {
  const Dialect& dialect = link.dialect();
  return dialect.MayOutgrowAnalyze(table.size, dialect.AnalyzeMemory(link.plan()));
}

bool IsEmpty(Connection& connection, const TableRecord& table) {
  try {
    return connection.FirstRow(fmt::format("SELECT 1 FROM {} LIMIT 1", table.AllRows())).empty();
  } catch (const SqlError& error) {
    if (error.code() == kSqlNoSuchTable) return true;
    if (error.reason() != Reason::kAccessDenied && !error.is_about_crashed_table()) throw;
    return false;  // With this answer, no table is loaded anew.
  }
}

void DropIfReplaced(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table) {
  Connection& connection = loader.connection();
  const TableName& name = table.load_name;
  WithTableLock(attempt, link, loader, table.checkpoint, [&] {
    if (DecideTable(table.changes, Observe(link, connection, table),
                    attempt.request().import.if_exists) != TableAction::kReplace)
      return;
    table.checkpoint.Begin(connection, /*keeps_rows=*/false);
    Destroy(attempt, link, connection, "DROP", name);
  });
}

void SetUpTable(Attempt& attempt, ServerLink& link, DumpLoader& loader, const Renamer& renamer,
                Rendezvous& creations, TableImport& table) {
  Connection& connection = loader.connection();
  const TableCheckpoint& checkpoint = table.checkpoint;
  const TableName& name = checkpoint.destination();
  const auto ticket = loader.session().Admit(CreateCost(link.planner(), table.shape));
  WithTableLock(attempt, link, loader, table.checkpoint, [&] {
    TableFacts facts = Observe(link, connection, table);
    if (facts.stage == TableStage::kCreating && facts.empty && table.changes.defines &&
        !CouldBeOurs(loader, table))
      facts = {.exists = true, .transactional = facts.transactional};
    const TableAction action =
        DecideTable(table.changes, facts, attempt.request().import.if_exists);
    if (action == TableAction::kResume) return;
    Refusals refusals;
    refusals.Add(action, name.Display());
    refusals.ThrowIfAny();

    // The import that made the table stays done when its rows follow in another.
    const bool fills = action == TableAction::kAdopt && !table.changes.defines;
    const bool is_begun = std::exchange(table.begun, false) && action == TableAction::kCreate &&
                          facts.stage == TableStage::kCreating &&
                          checkpoint.Rivals(connection).empty();
    if (!is_begun)
      checkpoint.Begin(connection, /*keeps_rows=*/action == TableAction::kAppend || fills);
    if (action == TableAction::kTruncate) Destroy(attempt, link, connection, "TRUNCATE", name);
    if (action == TableAction::kReplace) Destroy(attempt, link, connection, "DROP", name);
    const bool creates = action == TableAction::kReplace || action == TableAction::kCreate;
    Tokens create;
    if (creates) {
      if (table.lacks_indexes) ForgetDeferred(connection, checkpoint.run(), name);
      table.lacks_indexes = false;
      create = Create(attempt, link, loader, renamer, creations, table);
    }
    const bool at_once = creates && table.transactional && IsSmall(link, table);
    at_once ? loader.LoadAll(table, create)
            : checkpoint.BeginLoading(connection, std::vector<int64_t>(table.source.files.size()));
    table.loaded_at_once = at_once;
    table.stage = TableStage::kLoading;
  });
}

void LoadWholeTable(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table) {
  Connection& connection = loader.connection();
  const TableCheckpoint& checkpoint = table.checkpoint;
  WithTableLock(attempt, link, loader, checkpoint, [&] {
    if (checkpoint.ReadStage(connection) == TableStage::kLoading) {
      checkpoint.BeginLoading(connection, std::vector<int64_t>(table.source.files.size()));
      // A table that crashed with its server cannot be trusted to say that it is empty.
      if (!table.IsNew() || !IsEmpty(connection, table)) Empty(attempt, link, connection, table);
    }
    for (size_t file = 0; file < table.source.files.size(); ++file) loader.LoadFile(table, file);
    AdvanceStages(connection, {&checkpoint}, TableStage::kAnalyzing);
  });
}

void CloseIfNew(const ServerLink& link, Loader& loader, const TableImport& table) {
  if (table.IsNew()) CloseTable(link, loader.connection(), table.load_name);
}

}  // namespace headroom
