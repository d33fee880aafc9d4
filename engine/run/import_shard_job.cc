#include "engine/run/import_shard_job.h"

#include <algorithm>

#include "engine/load/checkpoint/run_record.h"
#include "engine/load/checkpoint/table_claim.h"
#include "engine/load/checks/preflight.h"
#include "engine/load/loader/table_loads.h"
#include "engine/load/plan/file_shares.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/existing_tables.h"
#include "engine/load/target/import_survey.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

class ImportShardJob final : public Job {
 public:
  ImportShardJob(Attempt& attempt, ServerLink& link, Input input)
      : attempt_(attempt),
        link_(link),
        tracker_(attempt.tracker()),
        request_(attempt.request()),
        renamer_(request_.import.rename),
        input_(std::move(input)),
        dump_(OpenDump(attempt, link, input_)) {
    dump_.Restrict(request_.import.content);
    run_ = RunRecord(attempt, link, dump_.fingerprint()).run();
  }

  void Survey() override {
    const ImportSelection all = SelectTables(dump_, run_, request_, renamer_);
    SizeForDump(link_, dump_.manifest());
    if (!all.tables.empty()) RequirePrepared();
    claim_.emplace(attempt_, link_, run_, DestinationsOf(all), /*is_alone=*/false);
    std::vector<const DumpedTable*> sources;
    for (const TableImport& table : all.tables) sources.push_back(&table.source);
    const std::vector<std::vector<int>> shares = AssignFiles(sources, request_.shard.count);
    ExistingTables existing(link_.control());
    for (size_t i = 0; i < shares.size(); ++i) {
      if (std::ranges::count(shares[i], request_.shard.index) == 0) continue;
      AddOwnFiles(all.tables[i], shares[i], existing.Find(all.tables[i].load_name).value_or(true));
    }
  }

  void Prepare() override {
    claim_->Take();
    InspectTarget(attempt_, link_, run_, tables_);
    link_.AdoptPlan();
    loaders_.emplace(attempt_, link_, *input_.folder, dump_.manifest());
    loaders_->TryLoadData(run_);
    // Any other table was left out, or has been changed since, which is for the finish step to
    // judge.
    for (TableImport& table : tables_) {
      if (table.action != TableAction::kResume) table.Skip();
    }
    loaders_->ForEach(
        tables_, [](const TableImport& table) { return table.stage == TableStage::kLoading; },
        [&](DumpLoader& loader, TableImport& table) {
          // This finds the columns that are dropped.
          Preflight(attempt_, link_, loader, renamer_, table);
        });
    CountWork();
  }

  void RunUnits() override {
    try {
      LoadRows(attempt_, link_, *loaders_, tables_);
    } catch (const Error&) {
      NoteMissingIndexes(tracker_, run_, tables_);
      throw;
    }
  }

  Summary Finish() override {
    const Progress done = tracker_.progress();
    return {fmt::format("Loaded {} ({}) as {}", Count(done.rows, "row"), FormatSize(done.bytes),
                        Describe(request_.shard))};
  }

 private:
  void RequirePrepared() {
    if (HasBegun(link_.control(), run_)) return;
    throw Error(Reason::kInvalidSpec,
                "the server has no checkpoint of this import; run the prepare step first, and give "
                "every step the same options");
  }

  // A table that cannot roll back is loaded whole, by the shard of its first file.
  void AddOwnFiles(const TableImport& whole, const std::vector<int>& shards, bool transactional) {
    const bool has_first = shards.front() == request_.shard.index;
    if (!transactional && !has_first) return;
    TableImport& table = tables_.emplace_back(run_, whole.source, whole.destination.name,
                                              !whole.changes.defines, request_.import.if_exists);
    table.reports_done = has_first;
    for (size_t file = 0; transactional && file < table.counted_rows.size(); ++file) {
      if (shards[file] != request_.shard.index) table.other_shards_files.insert(file);
    }
  }

  void CountWork() {
    int64_t tables = 0;
    Bytes bytes = 0;
    for (const TableImport& table : tables_) {
      const std::vector<DataFile>& files = table.source.files;
      for (size_t file = 0; file < files.size(); ++file)
        bytes += table.other_shards_files.contains(file) ? 0 : files[file].bytes;
      if (!table.reports_done) continue;
      ++tables;
      if (table.stage > TableStage::kLoading) tracker_.AddEarlier({.tables = 1});
    }
    tracker_.SetTotals(tables, bytes);
  }

  Attempt& attempt_;
  ServerLink& link_;
  Tracker& tracker_;
  const JobRequest& request_;
  Renamer renamer_;
  Input input_;
  CompleteDump dump_;
  ImportRun run_;
  std::deque<TableImport> tables_;  // The tables of which this shard has a part.
  std::optional<TableClaim> claim_;
  std::optional<LoaderPool> loaders_;
};

}  // namespace

void RequireSpreadable(const JobRequest& request, const Input& input) {
  if (!request.step || input.file.empty()) return;
  throw Error(Reason::kInvalidSpec,
              "{} is one file, which one session reads from its start, so it cannot span pods; set "
              "parallelism to 1",
              input.location());
}

std::unique_ptr<Job> MakeImportShardJob(Attempt& attempt, ServerLink& link) {
  Input input = OpenInput(attempt.location(), attempt.stop());
  RequireSpreadable(attempt.request(), input);
  return std::make_unique<ImportShardJob>(attempt, link, std::move(input));
}

}  // namespace headroom
