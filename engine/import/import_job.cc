#include "engine/import/import_job.h"

#include <algorithm>

#include "engine/analyze/analyzer.h"
#include "engine/import/import_survey.h"
#include "engine/import/preflight.h"
#include "engine/import/table_steps.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

class ImportJob final : public Job {
 public:
  explicit ImportJob(JobContext& context)
      : context_(context),
        tracker_(context.tracker()),
        options_(context.request().import),
        renamer_(options_.rename),
        storage_(OpenStorage(context.request().location)),
        dump_(*storage_, context.job_memory()),
        run_{dump_.fingerprint(), context.request().identity.run_id} {}

  void Survey() override {
    selection_ = SelectTables(dump_, run_, context_.request(), renamer_);
    // A file's entries take about as much memory as four columns do.
    int64_t files = 0;
    for (const DumpedTable& table : dump_.manifest().tables) files += 2 + std::ssize(table.files);
    context_.SizeFor(std::ssize(dump_.manifest().tables), 4 * files);
  }

  void Prepare() override {
    InspectTarget(context_, run_, selection_.tables);
    CountEarlierWork();
    already_done_ = std::ranges::all_of(selection_.tables, [](const TableImport& table) {
      return table.stage == TableStage::kDone;
    });
    if (already_done_) return;

    context_.AdoptPlan();
    workers_.resize(context_.plan().threads);
    CreateCheckpointTables(context_.control());
    if (context_.request().restart) {
      for (const TableImport& table : selection_.tables)
        table.checkpoint.Remove(context_.control());
      context_.request().restart = false;
    }
  }

  void RunUnits() override {
    if (already_done_) return;
    ForEachTable([](const TableImport& table) { return table.stage <= TableStage::kLoading; },
                 [&](ImportWorker& worker, TableImport& table) {
                   Preflight(context_, worker, renamer_, table);
                 });
    CreateDatabases();
    ForEachTable(
        [](const TableImport& table) { return table.action == TableAction::kReplace; },
        [&](ImportWorker& worker, TableImport& table) { DropIfReplaced(context_, worker, table); });
    tracker_.SetStage("Creating");
    ForEachTable([](const TableImport& table) { return table.action != TableAction::kResume; },
                 [&](ImportWorker& worker, TableImport& table) {
                   SetUpTable(context_, worker, renamer_, table);
                   tracker_.Add({.work = kWorkPerTable / 2});
                 });
    LoadRows();
    workers_.clear();
    Analyze();
  }

  Summary Finish() override {
    const Progress done = tracker_.progress();
    const std::string what =
        fmt::format("{} with {} ({}) from {}", Count(done.tables_total, "table"),
                    Count(done.rows, "row"), FormatSize(done.bytes), storage_->location());
    if (already_done_)
      return {fmt::format("The import is already done: {}. Nothing was changed", what), true};
    return {"Imported " + what};
  }

 private:
  using Step = std::function<void(ImportWorker&, TableImport&)>;

  ImportWorker& Worker(int index) {
    auto& worker = workers_[index];
    if (!worker) worker = std::make_unique<ImportWorker>(context_, *storage_, dump_.manifest());
    return *worker;
  }

  void Submit(WorkerPool& pool, TableImport& table, Step step) {
    pool.Submit([this, &table, step = std::move(step)](int index) {
      ImportWorker& worker = Worker(index);
      worker.Retrying(table.checkpoint.destination(), [&] { step(worker, table); });
    });
  }

  void ForEachTable(const std::function<bool(const TableImport&)>& wanted, const Step& step) {
    WorkerPool pool = context_.NewPool();
    for (TableImport& table : selection_.tables) {
      if (wanted(table))
        Submit(pool, table,
               [&](ImportWorker& worker, TableImport& chosen) { step(worker, chosen); });
    }
    context_.Run(pool);
  }

  void CountEarlierWork() {
    int64_t work = 0;
    for (const TableImport& table : selection_.tables) {
      work += kWorkPerTable + table.checkpoint.source().DataBytes();
      if (table.stage > TableStage::kCreating) tracker_.AddEarlier({.work = kWorkPerTable / 2});
      if (table.stage > TableStage::kLoading) tracker_.AddEarlier({.tables = 1});
      if (table.stage == TableStage::kDone) tracker_.AddEarlier({.work = kWorkPerTable / 2});
    }
    tracker_.SetTotals(std::ssize(selection_.tables), work);
  }

  void CreateDatabases() {
    const std::vector<std::string> existing = ListDatabases(context_.control());
    for (const auto& [name, source] : selection_.databases) {
      if (std::ranges::binary_search(existing, name)) continue;
      try {
        context_.control().Execute(
            RewriteCreateDatabase(Worker(0).ReadCreateStatement(source->schema), name));
      } catch (const SqlError& error) {
        throw Error(error.reason(), "cannot create the database {}: {}", name, error.what());
      }
    }
  }

  void LoadRows() {
    tracker_.SetStage("Loading");
    WorkerPool pool = context_.NewPool();
    // Tables take turns, since sessions that load one table contend for its indexes.
    std::vector<TableImport*> loading;
    for (TableImport& table : selection_.tables) {
      if (table.stage != TableStage::kLoading) continue;
      table.files_left = table.counted_rows.size();
      if (table.transactional && table.files_left > 0) {
        loading.push_back(&table);
        continue;
      }
      Submit(pool, table, [this](ImportWorker& worker, TableImport& whole) {
        if (!whole.transactional) LoadWholeTable(context_, worker, whole);
        tracker_.Add({.tables = 1});
      });
    }
    for (size_t file = 0; !loading.empty(); ++file) {
      for (TableImport* table : loading) {
        Submit(pool, *table, [this, file](ImportWorker& worker, TableImport& owner) {
          worker.LoadFile(owner, file);
          if (--owner.files_left == 0) tracker_.Add({.tables = 1});
        });
      }
      std::erase_if(loading, [&](const TableImport* table) {
        return table->counted_rows.size() == file + 1;
      });
    }
    context_.Run(pool);
  }

  void Analyze() {
    std::vector<const TableCheckpoint*> waiting;
    std::vector<TableName> names;
    for (const TableImport& table : selection_.tables) {
      if (table.stage == TableStage::kDone) continue;
      waiting.push_back(&table.checkpoint);
      names.push_back(table.checkpoint.destination());
    }
    if (options_.analyze == AnalyzePolicy::kSkip) {
      AdvanceStages(context_.control(), waiting, TableStage::kDone);
      return;
    }
    AdvanceStages(context_.control(), waiting, TableStage::kAnalyzing);
    tracker_.SetStage("Analyzing");
    const std::vector<TableResult> results = AnalyzeTables(
        context_, {}, names,
        [&](size_t, const TableResult&) { tracker_.Add({.work = kWorkPerTable / 2}); });

    const bool required = options_.analyze == AnalyzePolicy::kRequired;
    std::vector<const TableCheckpoint*> finished;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!required || results[i].result == kAnalyzed) finished.push_back(waiting[i]);
    }
    AdvanceStages(context_.control(), finished, TableStage::kDone);
    const std::string failures = DescribeFailures(results);
    if (failures.empty()) return;
    if (required) {
      throw Error(
          Reason::kAnalyzeFailed,
          "the data is loaded, but {}; fix that and run the import again, which only analyzes",
          failures);
    }
    tracker_.Note(fmt::format("The data is loaded, but {}.", failures));
  }

  JobContext& context_;
  Tracker& tracker_;
  const ImportOptions& options_;
  Renamer renamer_;
  std::unique_ptr<Storage> storage_;
  CompleteDump dump_;
  ImportRun run_;
  ImportSelection selection_;
  std::vector<std::unique_ptr<ImportWorker>> workers_;
  bool already_done_ = false;
};

}  // namespace

std::unique_ptr<Job> MakeImportJob(JobContext& context) {
  return std::make_unique<ImportJob>(context);
}

}  // namespace headroom
