#include "engine/load/csv/csv_load.h"

#include <algorithm>
#include <limits>

#include "engine/load/checkpoint/rejects.h"
#include "engine/load/csv/sift.h"

namespace headroom {
namespace {

bool LeavesIdsToServer(const RowBatch& batch, const LoadTarget& target) {
  if (!target.has_auto_increment) return false;
  if (std::ranges::none_of(target.columns, &LoadColumn::auto_increment)) return true;
  RowBatch::Cursor cursor(batch);
  for (int64_t row = 0; row < batch.rows(); ++row) {
    cursor.TakeLine();
    for (const LoadColumn& column : target.columns) {
      if (cursor.TakePiece().null && column.auto_increment) return true;
    }
  }
  return false;
}

class CsvLoad {
 public:
  CsvLoad(Attempt& attempt, ServerLink& link, LoaderPool& loaders, TableImport& table,
          LaneFailures* failures)
      : attempt_(attempt),
        link_(link),
        loaders_(loaders),
        first_(loaders.LoaderAt(0)),
        table_(table),
        file_(table.source.files.front().stored.name),
        source_(first_.OpenDataFile(table.source, table.source.files.front())),
        target_(first_.TargetFor(table, source_->columns())),
        may_run_ahead_(failures != nullptr),
        lanes_(link, loaders, failures != nullptr ? *failures : no_failures_) {}

  // Returns the checksum of what it has read.
  std::string Run() {
    int64_t position = table_.counted_rows.front();
    for (first_.Skip(*source_, position);;) {
      const int lane = lanes_.AwaitIdle();
      RowBatch& batch = loaders_.At(lane).batch();
      batch.Clear();
      source_->Fill(batch, may_run_ahead_ ? first_.NextBatchRows(table_)
                                          : std::numeric_limits<int64_t>::max());
      if (batch.rows() == 0 && !batch.open()) break;
      const int64_t from =
          std::exchange(position, position + batch.rows() + (batch.open() ? 1 : 0));
      if (may_run_ahead_ && lanes_.MayRun(from) && !batch.open() &&
          !LeavesIdsToServer(batch, target_)) {
        Start(lane, batch, {from, position});
        continue;
      }
      lanes_.Drain();
      if (batch.rows() > 0) LoadWholeRows(batch);
      if (batch.open()) LoadOpenRow(batch);
    }
    lanes_.Drain();
    return first_.checksum();
  }

 private:
  void Start(int lane, const RowBatch& batch, DumpLoader::Positions positions) {
    lanes_.Start(
        lane,
        {.end = positions.to,
         .cost = first_.BatchCost(table_, batch, target_),
         .load =
             [this, &batch, positions](int own, const Lanes::AwaitTurn& await_turn) {
               DumpLoader& loader = loaders_.LoaderAt(own);
               RowSender sender = loader.MakeSender(target_, file_);
               loader.Commit(
                   table_, 0, positions, [&] { return sender.Send(batch); }, await_turn);
             },
         .on_done = [this, positions] { attempt_.Advance(table_.CountUpTo(0, positions.to)); }});
  }

  void LoadWholeRows(const RowBatch& batch) {
    RowSender sender = first_.MakeSender(target_, file_);
    const Cost cost = first_.BatchCost(table_, batch, target_);
    // A batch that rolled back would have used up an id for each of its rows.
    if (!LeavesIdsToServer(batch, target_) || !CanSift(first_.connection())) {
      try {
        return first_.LoadNext(table_, 0, batch.rows(), cost, [&] { return sender.Send(batch); });
      } catch (const Error& error) {
        if (!IsRowsOwn(error)) throw;
        first_.connection().Execute("ROLLBACK");
        if (!CanSift(first_.connection())) throw;
      }
    }
    SetAside(batch.rows(), cost, [&](const auto& on_bad_row) {
      return sifter_.Sift(first_.connection(), sender, sender.WholeRows(batch), on_bad_row);
    });
  }

  void LoadOpenRow(RowBatch& batch) {
    RowSender sender = first_.MakeSender(target_, file_);
    const int64_t line = sender.WholeRows(batch).From(batch.rows()).first.TakeLine();
    try {
      first_.LoadOpenRow(table_, 0, *source_, batch, sender);
    } catch (const Error& error) {
      if (!IsRowsOwn(error)) throw;
      first_.CloseSession();  // It may be in the middle of the row.
      for (; batch.open(); source_->Fill(batch, 1)) batch.ClearOpenRow();
      SetAside(1, link_.planner().NarrowCost(), [&](const auto& on_bad_row) {
        on_bad_row({line, error});
        return Duplicates();
      });
    }
  }

  // Where LOAD DATA refuses values that INSERT takes, the loader first tries that.
  bool IsRowsOwn(const Error& error) {
    return error.reason() == Reason::kRowRejected &&
           !(link_.traits().unreliable_load_data && first_.UsesLoadData());
  }

  using OnBadRow = std::function<void(const csv::BadRow&)>;
  void SetAside(int64_t rows, const Cost& cost,
                const std::function<Duplicates(const OnBadRow&)>& send) {
    const int allowed = attempt_.request().import.csv.max_rejects.value_or(0);
    first_.LoadNext(table_, 0, rows, cost, [&] {
      Connection& connection = first_.connection();
      csv::BadRows bad_rows(allowed, allowed > 0 ? CountRejects(connection, table_.checkpoint) : 0);
      const Duplicates duplicates = send([&](const csv::BadRow& row) {
        bad_rows.Add(row);
        if (bad_rows.count() <= allowed) AddReject(connection, table_.checkpoint, row);
      });
      bad_rows.RequireFew();
      return duplicates;
    });
  }

  Attempt& attempt_;
  ServerLink& link_;
  LoaderPool& loaders_;
  DumpLoader& first_;
  TableImport& table_;
  const std::string& file_;
  std::unique_ptr<RowSource> source_;
  LoadTarget target_;
  Sifter sifter_;
  bool may_run_ahead_;
  LaneFailures no_failures_;
  Lanes lanes_;  // It comes last, since its pieces use the rest.
};

}  // namespace

bool LoadCsv(Attempt& attempt, ServerLink& link, LoaderPool& loaders, TableImport& table,
             LaneFailures* failures) {
  const int64_t position = table.checkpoint.ReadPosition(loaders.At(0).connection(), 0);
  attempt.tracker().AddEarlier(table.CountUpTo(0, position));
  return position >= table.source.Rows() ||
         CsvLoad(attempt, link, loaders, table, failures).Run() ==
             table.source.files.front().stored.checksum;
}

}  // namespace headroom
