#include "engine/script/script_job.h"

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/format/surveyor.h"
#include "engine/import/deferred_indexes.h"
#include "engine/import/dry_run.h"
#include "engine/import/import_job.h"
#include "engine/import/import_survey.h"
#include "engine/import/statistics.h"
#include "engine/import/table_steps.h"
#include "engine/script/ledger.h"
#include "engine/script/runner.h"

namespace headroom {
namespace {

// What the job can spare for one statement's tokens, and for a pipe's decompressor and things.
Bytes ShareOf(const JobContext& context) {
  return std::min((context.job_memory() - kJobBaseCost) / 5, 64 * kMiB);
}

void CheckOptions(const ImportOptions& options, const Input& input) {
  RequireSuited(options.content, options.if_exists);
  if (options.verify == Verification::kRows) {
    throw Error(Reason::kInvalidSpec,
                "the rows of an SQL file are the server's to read, so they cannot be compared; use "
                "verify Counts");
  }
  if (input.IsPipe() && !options.dry_run &&
      (options.if_exists == IfExists::kReplace || options.if_exists == IfExists::kTruncate)) {
    throw Error(Reason::kInvalidSpec,
                "ifExists {} destroys rows only for a dump that has been checked, and {} can be "
                "read only once; save it to a file first",
                NameOf(options.if_exists), input.location());
  }
}

class ScriptJob final : public Job {
 public:
  ScriptJob(JobContext& context, Input input)
      : context_(context),
        tracker_(context.tracker()),
        options_(context.request().import),
        input_(std::move(input)),
        streams_(input_.IsPipe() && !options_.dry_run),
        reading_{{ServerVersion::Parse(context.server().version())},
                 context.control().FirstRow("SELECT @@GLOBAL.sql_mode").at(0),
                 options_.default_database,
                 ShareOf(context)},
        outline_(context.request(),
                 context.control().Integer("SELECT @@lower_case_table_names") != 0,
                 streams_ ? ShareOf(context) : (context.job_memory() - kJobBaseCost) / 2),
        target_(context, outline_),
        manifest_{.foreign = ForeignOrigin{.decompressor_memory =
                                               std::max(ShareOf(context), kDecompressorCost)}} {
    CheckOptions(options_, input_);
  }

  void Survey() override {
    if (!streams_) ReadThrough();
    const int64_t tables = std::ssize(outline_.entries());
    const Bytes held = streams_ ? ShareOf(context_) : outline_.held();
    context_.ChargeWorkers(reading_.memory + manifest_.foreign->decompressor_memory -
                           kDecompressorCost);
    context_.SizeFor(tables, (held - CatalogCost(tables, 0)) / CatalogCost(0, 1));
    context_.UseFewerThreads(1, LimitedBy::kConsistency,
                             "the statements of an SQL file run in their order");
  }

  void Prepare() override {
    const bool resumes = ledger_ && ledger_->Recall(target_);
    if (!resumes && !streams_) Settle();
    CountEarlierWork();
    already_done_ = ledger_ && ledger_->stage() == TableStage::kDone;
    if (already_done_) return;
    context_.AdoptPlan();
    worker_.emplace(context_, *input_.folder, manifest_, !context_.traits().odd_load_data);
    if (!ledger_ || resumes) return;
    for (const Entry& entry : outline_.entries()) {
      if (entry.fate != Fate::kSkip && entry.widest_row > context_.plan().buffer_bytes)
        worker_->WideCost(entry.widest_row, "the widest row of " + entry.source.Display());
    }
    if (options_.dry_run) return;
    CreateCheckpointTables(context_.control(), context_.dialect(), ledger_->checkpoint().run());
    tracker_.SetStage("Creating");
    OnWorker([&] { ledger_->Begin(*worker_, target_); });
  }

  void RunUnits() override {
    if (already_done_ || options_.dry_run) return;
    if (!ledger_ || ledger_->stage() == TableStage::kLoading) {
      RunStatements();
      if (streams_) FinishOutline();
      SettleDeferredIndexes();
      CheckTables();
      if (ledger_) ledger_->Advance(TableStage::kAnalyzing);
    }
    std::unique_ptr<Session> session = worker_->TakeSession();
    worker_.reset();
    Analyze(std::move(session));
  }

  Summary Finish() override {
    if (already_done_ || !options_.dry_run) return SummarizeImport(tracker_, input_, already_done_);
    if (ledger_->stage() != TableStage::kCreating)
      return {
          "This was a dry run, and nothing was changed. The import would go on where it stopped"};
    std::vector<TableName> dropped;
    for (const Thing& thing : target_.Doomed()) {
      if (!thing.kind) dropped.push_back(thing.name);
    }
    return {ReportDryRun(context_, target_.Foresee(), dropped)};
  }

 private:
  void ClaimPipe() {
    if (!input_.IsPipe() || !std::exchange(context_.request().pipe_was_read, true)) return;
    throw Error(
        Reason::kStorageFailed,
        "the import was cut off, and {} cannot be read again; drop what it made, and import "
        "from a file, which can be resumed",
        input_.location());
  }

  // So that a file which is cut short, or holds what cannot run, changes nothing.
  void ReadThrough() {
    ClaimPipe();
    if (!input_.IsPipe()) written_at_ = input_.folder->WrittenAt(input_.file);
    Surveyor surveyor(*input_.folder, context_.job_memory() - kJobBaseCost, context_.stop());
    PackedReader& reader = surveyor.Open(input_.file);
    Script script(reader, input_.file, surveyor.scratch(), reading_);
    while (script.Next()) {
      ThrowIfStopped(context_.stop());
      const Statement& statement = script.statement();
      Entry* entry = nullptr;
      try {
        outline_.Note(script);
        if (!statement.things.empty()) entry = outline_.Find(statement.things[0]);
        if (statement.verb == Verb::kCreate) target_.Examine(*entry, script);
      } catch (const Error& error) {
        throw script.Placed(error);
      }
      while (entry != nullptr && outline_.Wants(Verb::kInsert) && script.NextRow()) {
        ThrowIfStopped(context_.stop());
        const Bytes width = script.SkipRow();
        entry->size = {entry->size.rows + 1,
                       entry->size.bytes + width + 2 * std::ssize(script.reader().commas())};
        entry->widest_row = std::max(entry->widest_row, width);
      }
    }
    checksum_ = reader.checksum();
    FinishOutline();
    manifest_.foreign->decompressor_memory = surveyor.decompressor_memory();
    ledger_.emplace(context_, outline_,
                    ImportRun{Checksum::Of(checksum_ + std::string(NameOf(options_.content))),
                              context_.request().identity.run_id, options_.checkpoint_schema},
                    script.step());
  }

  void FinishOutline() {
    if (outline_.entries().empty()) {
      throw Error(Reason::kDumpNotFound,
                  "{} holds no table and no row; check the dump that wrote it", input_.location());
    }
    outline_.RequireMatches();
    if (outline_.left_out().empty()) return;
    tracker_.Note(fmt::format(
        "Left out, because an import changes nothing but its databases: {}. Run those statements "
        "with the mysql client if you need them.",
        fmt::join(outline_.left_out(), ", ")));
  }

  void Settle() {
    std::vector<Entry*> entries;
    for (Entry& entry : outline_.entries()) entries.push_back(&entry);
    try {
      target_.Settle(entries);
    } catch (const Error& error) {
      // A rival attempt writes its checkpoint before it creates anything.
      if (error.reason() != Reason::kTableExists || !ledger_->Recall(target_)) throw;
      throw Error(Reason::kSourceChanged, "another attempt began this import first");
    }
  }

  void CountEarlierWork() {
    Tracker::Advance all{.work = input_.size.value_or(0)};
    for (const Entry& entry : outline_.entries()) {
      if (!entry.EndsAsTable()) continue;
      all = {all.work, all.tables + 1, all.rows + entry.size.rows, all.bytes + entry.size.bytes};
    }
    tracker_.SetTotals(all.tables, all.work + all.tables * kWorkPerTable / 2);
    if (ledger_ && ledger_->stage() > TableStage::kLoading) tracker_.AddEarlier(all);
  }

  // While this thread watches the server.
  void OnWorker(const std::function<void()>& step) {
    WorkerPool pool = context_.NewPool();
    pool.Submit([&](int) {
      Locating({.file = input_.file}, [&] { worker_->Retrying(input_.location(), step); });
    });
    context_.Run(pool);
  }

  // Not worth another attempt, which would take it for another file and load it from its start.
  void RequireUnchanged(bool is_unchanged) const {
    if (is_unchanged) return;
    throw Error(Reason::kStorageFailed,
                "{} was written to while it was imported; import a copy that stays as it is, with "
                "ifExists Replace",
                input_.location());
  }

  void RunStatements() {
    tracker_.SetStage("Loading");
    Tally tally;
    std::unique_ptr<Runner> paused;
    std::optional<AnalyzeTarget> to_bound;
    do {
      if (to_bound) BoundAutoAnalyze(context_, {*to_bound});
      OnWorker([&] {
        std::unique_ptr<Runner> runner = std::move(paused);
        if (!runner) {
          if (streams_) ClaimPipe();
          runner = std::make_unique<Runner>(
              Runner::Parts{context_, outline_, target_, *worker_,
                            ledger_ ? &ledger_->checkpoint() : nullptr, tally},
              input_.file, reading_);
        }
        RequireUnchanged(!written_at_ || written_at_ == input_.folder->WrittenAt(input_.file));
        to_bound = runner->Run();
        paused = std::move(runner);
      });
    } while (to_bound);
    RequireUnchanged(streams_ || paused->checksum() == checksum_);
  }

  // Those that an unfinished import of a folder left out of these tables.
  void SettleDeferredIndexes() {
    const ImportRun any{.schema = options_.checkpoint_schema};
    const std::set<TableName> deferred = ListDeferred(context_.control(), any);
    std::vector<std::string> lacking;
    for (const Entry& entry : outline_.entries()) {
      const TableName& name = entry.destination.name;
      if (!entry.EndsAsTable() || !deferred.contains(name)) continue;
      entry.fate == Fate::kMake ? ForgetDeferred(context_.control(), any, name)
                                : lacking.push_back(name.Display());
    }
    if (!lacking.empty()) NoteMissingIndexes(tracker_, any, lacking);
  }

  void CheckTables() {
    tracker_.SetStage("Verifying");
    const int64_t tables = std::ranges::count_if(outline_.entries(), &Entry::EndsAsTable);
    if (streams_) tracker_.SetTotals(tables, 0);
    OnWorker([&] {
      for (const Entry& entry : outline_.entries()) {
        if (entry.EndsAsTable() && !entry.counted) CheckRows(context_, *worker_, outline_, entry);
      }
    });
    tracker_.Add({.tables = tables});
  }

  void Analyze(std::unique_ptr<Session> session) {
    if (!ledger_) ledger_.emplace(context_, outline_, ImportRun{}, 0);
    const auto advance = [&](const std::vector<const TableCheckpoint*>& tables, TableStage stage) {
      if (!streams_) AdvanceStages(context_.control(), tables, stage);
    };
    std::set<TableName> analyzed;
    for (const Entry& entry : outline_.entries()) {
      if (entry.analyzed) analyzed.insert(entry.destination.name);
    }
    std::vector<const TableCheckpoint*> done;
    std::vector<const TableCheckpoint*> waiting;
    for (const TableCheckpoint* table : ledger_->Unfinished())
      (analyzed.contains(table->destination()) ? done : waiting).push_back(table);
    advance(done, TableStage::kDone);
    AnalyzeImported(context_, std::move(session), waiting, advance);
    if (!streams_) ledger_->Advance(TableStage::kDone);
  }

  JobContext& context_;
  Tracker& tracker_;
  const ImportOptions& options_;
  Input input_;
  bool streams_;  // It runs the statements as it first reads them.
  Script::Options reading_;
  Outline outline_;
  Target target_;
  Manifest manifest_;                      // It tells the worker only what to decompress with.
  std::optional<std::time_t> written_at_;  // Both as the file was checked.
  std::string checksum_;
  std::optional<Ledger> ledger_;
  std::optional<ImportWorker> worker_;
  bool already_done_ = false;
};

}  // namespace

std::unique_ptr<Job> MakeScriptJob(JobContext& context, Input input) {
  return std::make_unique<ScriptJob>(context, std::move(input));
}

}  // namespace headroom
