#include "engine/import/import_job.h"

#include <algorithm>
#include <mutex>

#include "engine/import/account_imports.h"
#include "engine/import/dry_run.h"
#include "engine/import/import_crew.h"
#include "engine/import/import_survey.h"
#include "engine/import/object_imports.h"
#include "engine/import/preflight.h"
#include "engine/import/shard_job.h"
#include "engine/import/statistics.h"
#include "engine/import/table_loads.h"
#include "engine/import/table_steps.h"
#include "engine/script/script_job.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog.h"
#include "engine/verify/row_comparison.h"

namespace headroom {
namespace {

class ImportJob final : public Job {
 public:
  ImportJob(JobContext& context, Input input)
      : context_(context),
        tracker_(context.tracker()),
        options_(context.request().import),
        renamer_(options_.rename),
        input_(std::move(input)),
        dump_(OpenDump(context, input_)) {
    dump_.Restrict(options_.content);
    run_ = {dump_.fingerprint(), context.request().identity.run_id, options_.checkpoint_schema};
  }

  void Survey() override {
    selection_ = SelectTables(dump_, run_, context_.request(), renamer_);
    SizeForDump(context_, dump_.manifest());
  }

  void Prepare() override {
    InspectTarget(context_, run_, selection_.tables);
    objects_.emplace(context_, run_, renamer_, selection_.objects, dump_.manifest().content);
    accounts_.emplace(context_, run_, renamer_, dump_.manifest());
    CountEarlierWork();
    already_done_ = objects_->AllDone() && accounts_->AllDone() &&
                    std::ranges::all_of(selection_.tables, [](const TableImport& table) {
                      return table.stage == TableStage::kDone && !table.lacks_indexes;
                    });
    if (already_done_) return;

    context_.AdoptPlan();
    crew_.emplace(context_, *input_.folder, dump_.manifest());
    CheckEverything();
    NarrowForTables();
    if (options_.dry_run) return;
    // Where the checkpoints are to live in a database of the dump, that gets the dump's options.
    CreateDatabases([&](const std::string& name) { return name == run_.schema; });
    CreateCheckpointTables(context_.control(), context_.dialect(), run_);
    WithObjects([&](ImportWorker& worker) { objects_->Begin(worker); });
    if (context_.request().restart) {
      for (const TableImport& table : selection_.tables)
        table.checkpoint.Remove(context_.control());
      context_.request().restart = false;
    }
    if (!crew_->may_load_data() && LoadDataRollsBack(context_.control(), run_))
      crew_->AllowLoadData();
  }

  void RunUnits() override {
    if (already_done_ || options_.dry_run) return;
    CreateObjects(ObjectKind::kPolicy, ObjectKind::kPolicy);
    CreateDatabases([](const std::string&) { return true; });
    CreateObjects(ObjectKind::kSequence, ObjectKind::kSequence);
    ForEachTable(
        [](const TableImport& table) { return table.action == TableAction::kReplace; },
        [&](ImportWorker& worker, TableImport& table) { DropIfReplaced(context_, worker, table); });
    SetUpTables();
    BoundSamples();
    if (context_.IsPrepare()) return HandOver();
    LoadTables(context_, *crew_, selection_.tables);
    ForEachTable(
        [](const TableImport& table) {
          return table.stage == TableStage::kLoading && !table.counted_rows.empty();
        },
        [&](ImportWorker& worker, TableImport& table) {
          RebaseIds(context_, worker, table.checkpoint.destination());
        });
    Verify();
    WithAccounts([&](ImportWorker& worker) { accounts_->Create(worker); });
    // Triggers come after the rows, so that none fires for them, and after ANALYZE, for which the
    // server would parse them and keep them in memory. A failed ANALYZE holds nothing else back.
    const std::optional<Error> not_analyzed = TryAnalyze();
    CreateObjects(ObjectKind::kFunction, ObjectKind::kEvent);
    WithAccounts([&](ImportWorker& worker) { accounts_->Grant(worker); });
    if (not_analyzed) throw Error(*not_analyzed);
    // In this order: an account is not done while an object that it has rights on is missing.
    objects_->Finish();
    accounts_->Finish();
  }

  Summary Finish() override {
    if (context_.IsPrepare() && !already_done_ && !options_.dry_run) {
      return Prepared(context_,
                      fmt::format("{} from {}", Count(std::ssize(selection_.tables), "table"),
                                  input_.location()));
    }
    if (already_done_ || !options_.dry_run) return SummarizeImport(tracker_, input_, already_done_);
    std::vector<TableResult> others = objects_->Foresee();
    std::ranges::move(accounts_->Foresee(), std::back_inserter(others));
    return {ReportDryRun(context_, selection_.tables, std::move(others))};
  }

 private:
  // The finish step is this same job, which finds the rows in.
  void HandOver() {
    DeferNewIndexes(context_, *crew_, selection_.tables);
    if (options_.verify != Verification::kRows) RecordAnalyzed();
  }

  // Those that were counted and analyzed as they were created.
  void RecordAnalyzed() {
    std::vector<const TableCheckpoint*> analyzed;
    for (const TableImport& table : selection_.tables) {
      if (table.stage != TableStage::kDone && table.analyzed) analyzed.push_back(&table.checkpoint);
    }
    AdvanceStages(context_.control(), analyzed, TableStage::kDone);
    tracker_.Add({.work = std::ssize(analyzed) * kWorkPerTable / 2});
  }

  void ForEachTable(const ImportCrew::Wanted& wanted, const ImportCrew::Step& step) {
    crew_->ForEach(selection_.tables, wanted, step);
  }

  void WithObjects(const std::function<void(ImportWorker&)>& step) {
    if (objects_->count() == 0) return;
    crew_->Worker(0).Retrying("the views and other objects", [&] { step(crew_->Worker(0)); });
  }

  void WithAccounts(const std::function<void(ImportWorker&)>& step) {
    if (accounts_->AllDone()) return;
    crew_->Worker(0).Retrying("the accounts", [&] { step(crew_->Worker(0)); });
  }

  void CreateObjects(ObjectKind first, ObjectKind last) {
    WithObjects([&](ImportWorker& worker) { objects_->Create(worker, first, last); });
  }

  void CheckEverything() {
    WithObjects([&](ImportWorker& worker) { objects_->Check(worker); });
    WithAccounts([&](ImportWorker& worker) { accounts_->Check(worker); });
    std::mutex mutex;
    std::vector<std::string> losses = objects_->unsupported();
    ForEachTable([](const TableImport& table) { return table.stage <= TableStage::kLoading; },
                 [&](ImportWorker& worker, TableImport& table) {
                   const Shortfall shortfall = Preflight(context_, worker, renamer_, table);
                   if (shortfall.whole_table) table.Skip();
                   const std::scoped_lock lock(mutex);
                   losses.insert(losses.end(), shortfall.items.begin(), shortfall.items.end());
                 });
    AcceptLosses(context_, std::move(losses));
  }

  void NarrowForTables() {
    std::vector<TableShape> shapes;
    for (const TableImport& table : selection_.tables) shapes.push_back(table.shape);
    if (context_.NarrowFor(shapes)) crew_->Dismiss();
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

  void CreateDatabases(const std::function<bool(const std::string&)>& wanted) {
    const std::vector<std::string> existing = ListDatabases(context_.control());
    for (const auto& [name, source] : selection_.databases) {
      if (!wanted(name) || std::ranges::binary_search(existing, name)) continue;
      try {
        context_.control().Execute(
            RewriteCreateDatabase(crew_->Worker(0).ReadDatabaseDefinition(*source).create, name));
      } catch (const SqlError& error) {
        throw Error(error.reason(), "cannot create the database {}: {}", name, error.what());
      }
    }
  }

  void SetUpTables() {
    tracker_.SetStage("Creating");
    std::map<const TableCheckpoint*, TableImport*> missing;
    std::vector<const TableCheckpoint*> checkpoints;
    for (TableImport& table : selection_.tables) {
      if (table.action == TableAction::kCreate)
        missing[checkpoints.emplace_back(&table.checkpoint)] = &table;
    }
    crew_->Worker(0).Retrying("the tables", [&] {
      for (const TableCheckpoint* begun : BeginNew(crew_->Worker(0).connection(), checkpoints))
        missing[begun]->begun = true;
    });
    ForEachTable(
        [](const TableImport& table) { return table.action != TableAction::kResume; },
        [&](ImportWorker& worker, TableImport& table) {
          SetUpTable(context_, worker, renamer_, table);
          if (table.loaded_at_once) FinishAtOnce(worker, table);
          Close(worker, table);
          tracker_.Add({.work = kWorkPerTable / 2, .tables = table.loaded_at_once ? 1 : 0});
        });
  }

  // While the session still has the table open.
  void FinishAtOnce(ImportWorker& worker, TableImport& table) {
    if (options_.verify == Verification::kCounts && HasRows()) CheckCount(worker, table);
    table.analyzed = TryAnalyzeSmall(context_, worker.session(), table.checkpoint.destination());
  }

  void Close(ImportWorker& worker, const TableImport& table) {
    if (table.IsNew()) CloseTable(context_, worker.connection(), table.checkpoint.destination());
  }

  bool HasRows() const { return dump_.manifest().content != Content::kSchema; }

  void CheckCount(ImportWorker& worker, const TableImport& table) {
    CheckRowCount(context_, worker, table.checkpoint.destination(),
                  table.checkpoint.source().Rows());
  }

  // Even if the import is to skip ANALYZE, since the server will not. A table's first batch follows
  // this, so one that has rows has its bound.
  void BoundSamples() {
    std::vector<AnalyzeTarget> targets;
    for (const TableImport& table : selection_.tables) {
      if (table.stage == TableStage::kLoading && MayOutgrowAnalyze(context_, table) &&
          !table.checkpoint.CountsRows(context_.control())) {
        targets.push_back({table.checkpoint.destination(), table.Size()});
      }
    }
    if (targets.empty()) return;
    crew_->Dismiss();  // Their memory is the analyzer's meanwhile.
    BoundAutoAnalyze(context_, targets);
  }

  // A table without transactions has left kLoading by now, also where an attempt died before this.
  void Verify() {
    if (options_.verify == Verification::kNone || !HasRows()) return;
    tracker_.SetStage("Verifying");
    const auto is_due = [](const TableImport& table) {
      return table.transactional ? table.stage < TableStage::kAnalyzing
                                 : table.stage != TableStage::kDone;
    };
    if (options_.verify == Verification::kCounts) {
      ForEachTable([&](const TableImport& table) { return is_due(table) && !table.loaded_at_once; },
                   [&](ImportWorker& worker, TableImport& table) {
                     const bool is_last_use =
                         ClosesTables(context_) && table.Size().bytes <= kSmallToAnalyze;
                     is_last_use ? FinishAtOnce(worker, table) : CheckCount(worker, table);
                     Close(worker, table);
                   });
      return;
    }
    std::vector<const TableImport*> due;
    for (const TableImport& table : selection_.tables) {
      if (is_due(table)) due.push_back(&table);
    }
    const std::vector<std::string> differences =
        CompareRows(context_, *crew_, due, [](const Tracker::Advance&) {});
    if (!differences.empty())
      throw Error(Reason::kRowsDiffer, "{}; {}", ListSome(differences), kRowsDifferFix);
  }

  std::optional<Error> TryAnalyze() try {
    RecordAnalyzed();
    std::vector<const TableCheckpoint*> waiting;
    for (const TableImport& table : selection_.tables) {
      if (table.stage != TableStage::kDone && !table.analyzed) waiting.push_back(&table.checkpoint);
    }
    AnalyzeImported(context_, crew_->DismissAllButOneSession(), waiting,
                    [&](const auto& tables, TableStage stage) {
                      AdvanceStages(context_.control(), tables, stage);
                    });
    return std::nullopt;
  } catch (const Error& error) {
    if (error.reason() != Reason::kAnalyzeFailed) throw;
    return error;
  }

  JobContext& context_;
  Tracker& tracker_;
  const ImportOptions& options_;
  Renamer renamer_;
  Input input_;
  CompleteDump dump_;
  ImportRun run_;
  ImportSelection selection_;
  std::optional<ObjectImports> objects_;
  std::optional<AccountImports> accounts_;
  std::optional<ImportCrew> crew_;
  bool already_done_ = false;
};

}  // namespace

std::unique_ptr<Job> MakeImportJob(JobContext& context) {
  Input input = OpenInput(context.request().location, context.stop());
  RequireSpreadable(context.request(), input);
  if (!input.file.empty() && context.request().import.csv == CsvOptions{})
    return MakeScriptJob(context, std::move(input));
  return std::make_unique<ImportJob>(context, std::move(input));
}

Summary SummarizeImport(const Tracker& tracker, const Input& input, bool already_done) {
  const Progress done = tracker.progress();
  const std::string what =
      fmt::format("{} with {} ({}) from {}", Count(done.tables_done, "table"),
                  Count(done.rows, "row"), FormatSize(done.bytes), input.location());
  if (!already_done) return {"Imported " + what};
  return {fmt::format("The import is already done: {}. Nothing was changed", what), true};
}

}  // namespace headroom
