#include "engine/import/shard_job.h"

#include <algorithm>

#include "engine/import/deferred_indexes.h"
#include "engine/import/existing_tables.h"
#include "engine/import/file_shares.h"
#include "engine/import/import_survey.h"
#include "engine/import/preflight.h"
#include "engine/import/table_loads.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

class ImportShardJob final : public Job {
 public:
  ImportShardJob(JobContext& context, Input input)
      : context_(context),
        tracker_(context.tracker()),
        request_(context.request()),
        renamer_(request_.import.rename),
        input_(std::move(input)),
        dump_(OpenDump(context, input_)) {
    dump_.Restrict(request_.import.content);
    run_ = {dump_.fingerprint(), request_.identity.run_id, request_.import.checkpoint_schema};
  }

  void Survey() override {
    const ImportSelection all = SelectTables(dump_, run_, request_, renamer_);
    SizeForDump(context_, dump_.manifest());
    if (!all.tables.empty()) RequirePrepared();
    std::vector<const DumpedTable*> sources;
    for (const TableImport& table : all.tables) sources.push_back(&table.checkpoint.source());
    const std::vector<std::vector<int>> shares = DealFiles(sources, request_.shard.count);
    ExistingTables existing(context_.control());
    for (size_t i = 0; i < shares.size(); ++i) {
      if (std::ranges::count(shares[i], request_.shard.index) == 0) continue;
      TakePart(all.tables[i], shares[i],
               existing.Find(all.tables[i].checkpoint.destination()).value_or(true));
    }
  }

  void Prepare() override {
    InspectTarget(context_, run_, tables_);
    context_.AdoptPlan();
    crew_.emplace(context_, *input_.folder, dump_.manifest());
    if (!crew_->may_load_data() && LoadDataRollsBack(context_.control(), run_))
      crew_->AllowLoadData();
    // Any other was left out, or has been changed since, which is for the finish step to judge.
    for (TableImport& table : tables_) {
      if (table.action != TableAction::kResume) table.Skip();
    }
    crew_->ForEach(
        tables_, [](const TableImport& table) { return table.stage == TableStage::kLoading; },
        [&](ImportWorker& worker, TableImport& table) {
          Preflight(context_, worker, renamer_, table);  // For the columns that are dropped.
        });
    CountWork();
  }

  void RunUnits() override {
    try {
      LoadRows(context_, *crew_, tables_);
    } catch (const Error&) {
      NoteMissingIndexes(tracker_, tables_);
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
    if (HasBegun(context_.control(), run_)) return;
    throw Error(Reason::kInvalidSpec,
                "the server has no checkpoint of this import; run the prepare step first, and give "
                "every step the same options");
  }

  // A table that cannot roll back is loaded whole, by the shard of its first file.
  void TakePart(const TableImport& whole, const std::vector<int>& shards, bool transactional) {
    const bool has_first = shards.front() == request_.shard.index;
    if (!transactional && !has_first) return;
    TableImport& table = tables_.emplace_back(whole.checkpoint);
    table.data_only = whole.data_only;
    table.counts = has_first;
    for (size_t file = 0; transactional && file < table.counted_rows.size(); ++file) {
      if (shards[file] != request_.shard.index) table.elsewhere.insert(file);
    }
  }

  void CountWork() {
    int64_t tables = 0;
    Bytes bytes = 0;
    for (const TableImport& table : tables_) {
      const std::vector<DataFile>& files = table.checkpoint.source().files;
      for (size_t file = 0; file < files.size(); ++file)
        bytes += table.elsewhere.contains(file) ? 0 : files[file].bytes;
      if (!table.counts) continue;
      ++tables;
      if (table.stage > TableStage::kLoading) tracker_.AddEarlier({.tables = 1});
    }
    tracker_.SetTotals(tables, bytes);
  }

  JobContext& context_;
  Tracker& tracker_;
  const JobRequest& request_;
  Renamer renamer_;
  Input input_;
  CompleteDump dump_;
  ImportRun run_;
  std::deque<TableImport> tables_;  // Those of which it has a part.
  std::optional<ImportCrew> crew_;
};

}  // namespace

void RequireSpreadable(const JobRequest& request, const Input& input) {
  if (!request.step || input.file.empty()) return;
  throw Error(Reason::kInvalidSpec,
              "{} is one file, which one session reads from its start, so it cannot span pods; set "
              "parallelism to 1",
              input.location());
}

std::unique_ptr<Job> MakeImportShardJob(JobContext& context) {
  Input input = OpenInput(context.request().location, context.stop());
  RequireSpreadable(context.request(), input);
  return std::make_unique<ImportShardJob>(context, std::move(input));
}

}  // namespace headroom
