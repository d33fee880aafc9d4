#include "engine/load/csv/csv_import.h"

#include <algorithm>

#include "engine/load/checkpoint/rejects.h"
#include "engine/load/csv/csv_load.h"
#include "engine/load/csv/csv_trial.h"
#include "engine/load/csv/sift.h"
#include "engine/load/loader/changed_file.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/source/csv/place.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/grants.h"

namespace headroom {
namespace {

int64_t CountSetAside(Connection& connection, const TableImport& table) {
  return HasRejectsTable(connection, table.checkpoint.run())
             ? CountRejects(connection, table.checkpoint)
             : 0;
}

}  // namespace

void CsvImport::OnWorker(LoaderPool& loaders, const TableImport& table,
                         const std::function<void()>& step) {
  WorkerPool pool = attempt_.NewPool(link_.plan().threads);
  pool.Submit([&](int) {
    Locating({.file = surveyed_.file.data.stored.name}, [&] { loaders.Run(0, table, step); });
  });
  link_.Run(pool);
}

bool CsvImport::HasInsertTrigger(const TableName& table) {
  return link_.traits().stored_programs &&
         link_.control().Integer(fmt::format(
             "SELECT COUNT(*) FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} AND "
             "EVENT_OBJECT_TABLE = {} AND EVENT_MANIPULATION = 'INSERT'",
             QuoteString(table.database), QuoteString(table.table))) > 0;
}

// The rows that could not be read are no part of the file's count.
int64_t CsvImport::RefusedOf(int64_t rejects) const {
  return std::max<int64_t>(rejects - surveyed_.file.bad_rows.count(), 0);
}

// ifDuplicate would take such a row for the one to which the server had given its id.
void CsvImport::RequireIdsApart(const TableImport& table) {
  const csv::Findings::IdAfterEmpty& later = surveyed_.file.id_after_empty;
  if (attempt_.request().import.if_duplicate == IfDuplicate::kFail || !later.cell) return;
  const auto column = std::ranges::find(surveyed_.file.reading->layout.columns, true,
                                        &csv::TargetColumn::auto_increment);
  if (!table.DestroysRows() &&
      link_.control().Integer(fmt::format("SELECT IFNULL(MAX({}) >= {}, FALSE) FROM {}",
                                          QuoteName(column->name), later.id,
                                          table.load_name.Quoted())) == 1)
    return;
  csv::Place{input_.file, later.cell.line}.Fail(
      Reason::kUnsupportedDump,
      "the id {} is above the table's, and follows a row whose id is left to the server; if they "
      "got the same, ifDuplicate (--if-duplicate) would take them for one, so move the rows "
      "without an id to the end",
      csv::ShownValue(later.cell.text));
}

void CsvImport::Check(LoaderPool& loaders, const TableImport& table) {
  RequireIdsApart(table);
  if (allowed() > 0 && (!table.transactional || !CanSift(link_.control()))) {
    throw Error(
        Reason::kInvalidSpec,
        "csv.maxRejects (--max-rejects) needs savepoints, which {} lacks; remove it",
        table.transactional ? "this server" : "the engine of " + table.destination.Display());
  }
  const int64_t earlier =
      table.action == TableAction::kResume ? CountSetAside(link_.control(), table) : 0;
  if (earlier > allowed()) {
    throw Error(
        Reason::kRowRejected,
        "this import has set aside {} already; give csv.maxRejects (--max-rejects) at least "
        "that",
        Count(earlier, "bad row"));
  }
  if (!attempt_.request().import.dry_run) return;
  csv::BadRows known = surveyed_.file.bad_rows;
  known.AddEarlier(RefusedOf(earlier));
  csv::BadRows bad_rows = known;
  bool has_tried = false;
  if (table.transactional && link_.traits().temporary_tables_on_disk &&
      !HasInsertTrigger(table.load_name)) {
    OnWorker(loaders, table, [&] {
      bad_rows = known;
      has_tried = TryCsv(attempt_, link_, loaders.LoaderAt(0), table, bad_rows);
    });
  }
  if (!has_tried) {
    attempt_.tracker().Note(
        "The rows could not be tried on a temporary table, so the server may yet refuse some, such "
        "as duplicates.");
  }
  bad_rows.RequireFew();
  bad_rows.Log();
  if (bad_rows.count() > 0)
    report_ = fmt::format("It would set aside {}", Count(bad_rows.count(), "bad row"));
}

// The order decides which of two rows is the duplicate, which ids the server gives, and what a
// trigger does. An account without TRIGGER may not see one.
bool CsvImport::MayRunAhead(const TableImport& table) {
  Connection& connection = link_.control();
  const TableName& name = table.load_name;
  if (link_.plan().threads == 1 || table.size.bytes <= link_.plan().batch_bytes ||
      attempt_.request().import.if_duplicate != IfDuplicate::kFail || HasInsertTrigger(name) ||
      (link_.traits().stored_programs &&
       !Grants(connection).Has("TRIGGER", name.database, name.table)))
    return false;
  const Tokens create = Tokenize(ShowCreateTable(connection, name));
  return TakesRowsInAnyOrder(create) && (!HasWord(create, {"AUTO_INCREMENT"}) ||
                                         std::ranges::any_of(surveyed_.file.reading->layout.columns,
                                                             &csv::TargetColumn::auto_increment));
}

// They are all recorded before the first row is loaded.
void CsvImport::SetAsideUnreadable(DumpLoader& loader, const TableImport& table) {
  Connection& connection = loader.connection();
  if (allowed() > 0) CreateRejectsTable(connection, link_.dialect(), table.checkpoint.run());
  if (!HasRejectsTable(connection, table.checkpoint.run()) ||
      table.checkpoint.ReadPosition(connection, 0) > 0)
    return;
  RemoveRejects(connection, table.checkpoint);
  const csv::SurveyedFile& file = surveyed_.file;
  if (file.bad_rows.count() == 0) return;
  csv::ForEachBadRow(file, loader.Open(file.data.stored.name), loader.read_ahead(), loader.batch(),
                     [&](const csv::BadRow& row) { AddReject(connection, table.checkpoint, row); });
}

void CsvImport::Load(LoaderPool& loaders, TableImport& table) {
  if (!table.transactional) return;
  if (table.stage == TableStage::kLoading) {
    attempt_.tracker().SetStage("Loading");
    LaneFailures failures;
    const bool may_run_ahead = MayRunAhead(table);
    OnWorker(loaders, table, [&] {
      LoadUnchanged(input_, surveyed_.written_at, loaders.At(0), table.checkpoint, [&] {
        SetAsideUnreadable(loaders.LoaderAt(0), table);
        return LoadCsv(attempt_, link_, loaders, table, may_run_ahead ? &failures : nullptr);
      });
    });
  }
  DiscountRejects(table);
}

void CsvImport::DiscountRejects(TableImport& table) {
  const int64_t rejects = CountSetAside(link_.control(), table);
  const int64_t refused = RefusedOf(rejects);
  table.size.rows -= refused;
  attempt_.tracker().AddEarlier({.rows = -refused});
  if (rejects == 0) return;
  report_ = fmt::format("It set aside {}; see them with: {}", Count(rejects, "bad row"),
                        RejectsQuery(table.checkpoint));
}

Error CsvImport::WithRowsLoaded(const Error& error, const TableImport& table) try {
  // The failure has stopped the attempt's connections.
  const auto connect = [&] {
    auto connection = link_.server().Connect(kMiB, {});
    connection->Execute("SET SESSION lock_wait_timeout = 5");
    return connection;
  };
  std::string count;
  if (table.transactional) {
    const int64_t refused = allowed() > 0 ? RefusedOf(CountSetAside(*connect(), table)) : 0;
    count = fmt::format("The import has loaded {} of the file's {}",
                        table.counted_rows.front() - refused, Count(table.size.rows, "row"));
  } else {
    count = "The table has no transactions, and now holds " +
            Count(connect()->Integer("SELECT COUNT(*) FROM " + table.AllRows()), "row") +
            ", which may include bad ones with adjusted values";
  }
  return Located({error.reason(), "{}. {}", error.what(), count}, error.location());
} catch (const Error&) {
  return error;
}

}  // namespace headroom
