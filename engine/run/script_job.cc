#include "engine/run/script_job.h"

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/load/plan/import_checks.h"
#include "engine/load/script/script_checkpoint.h"
#include "engine/load/script/script_runner.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/dry_run.h"
#include "engine/load/target/statistics.h"
#include "engine/run/import_job.h"
#include "engine/source/surveyor.h"

namespace headroom {
namespace {

// Returns the memory that the job can spare for one statement's tokens, and for a pipe's
// decompressor and outline.
Bytes ShareOf(const Attempt& attempt) {
  return std::min((attempt.job_memory() - kJobBaseCost) / 5, 64 * kMiB);
}

void CheckOptions(const ImportOptions& options, const Input& input) {
  RequireSuited(options.content, options.if_exists);
  if (options.verify == Verification::kRows) {
    throw Error(Reason::kInvalidSpec,
                "the rows of an SQL file are the server's to read, so they cannot be compared; use "
                "verify Counts");
  }
  if (input.IsPipe() && !options.dry_run && DestroysRows(options.if_exists)) {
    throw Error(Reason::kInvalidSpec,
                "ifExists {} destroys rows only for a dump that has been checked, and {} can be "
                "read only once; save it to a file first",
                NameOf(options.if_exists), input.location());
  }
}

class ScriptJob final : public Job {
 public:
  ScriptJob(Attempt& attempt, ServerLink& link, Input input)
      : attempt_(attempt),
        link_(link),
        tracker_(attempt.tracker()),
        options_(attempt.request().import),
        input_(std::move(input)),
        streams_(input_.IsPipe() && !options_.dry_run),
        reading_{{link.traits().runs_all_versioned_comments
                      ? ServerVersion()
                      : ServerVersion::Parse(link.server().version())},
                 link.control().FirstRow("SELECT @@GLOBAL.sql_mode").at(0),
                 options_.default_database,
                 ShareOf(attempt)},
        outline_(attempt.request().tables, options_,
                 link.control().Integer("SELECT @@lower_case_table_names") != 0,
                 streams_ ? ShareOf(attempt) : (attempt.job_memory() - kJobBaseCost) / 2),
        target_(attempt, link, outline_),
        decompressor_memory_(std::max(ShareOf(attempt), kDecompressorCost)) {
    CheckOptions(options_, input_);
  }

  void Survey() override {
    if (!streams_) ReadThrough();
    const int64_t tables = std::ssize(outline_.entries());
    const Bytes held = streams_ ? ShareOf(attempt_) : outline_.held();
    link_.planner().ChargeWorkers(reading_.memory + decompressor_memory_ - kDecompressorCost);
    link_.planner().SizeFor(tables, (held - CatalogCost(tables, 0)) / CatalogCost(0, 1));
    link_.UseFewerThreads(1, LimitedBy::kConsistency,
                          "the statements of an SQL file run in their order");
  }

  void Prepare() override {
    const bool resumes = checkpoint_ && checkpoint_->TryResume(target_);
    if (!resumes && !streams_) DecideAll();
    CountEarlierWork();
    already_done_ = checkpoint_ && checkpoint_->stage() == TableStage::kDone;
    if (already_done_) return;
    link_.AdoptPlan();
    loader_.emplace(attempt_, link_, *input_.folder,
                    Loader::Options{.decompressor_memory = decompressor_memory_,
                                    .time_zone = "",
                                    .may_load_data = !link_.traits().unreliable_load_data});
    if (!checkpoint_ || resumes) return;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.ownership != Ownership::kSkipped && entry.widest_row > link_.plan().buffer_bytes)
        loader_->WideCost(entry.widest_row, "the widest row of " + entry.source.Display());
    }
    if (options_.dry_run) return;
    CreateCheckpointTables(link_.control(), link_.dialect(), checkpoint_->checkpoint().run());
    tracker_.SetStage("Creating");
    OnWorker([&] { checkpoint_->Begin(*loader_, target_); });
  }

  void RunUnits() override {
    if (already_done_ || options_.dry_run) return;
    if (!checkpoint_ || checkpoint_->stage() == TableStage::kLoading) {
      RunStatements();
      if (streams_) FinishOutline();
      CheckDeferredIndexes();
      CheckTables();
      if (checkpoint_) checkpoint_->Advance(TableStage::kAnalyzing);
    }
    std::unique_ptr<Session> session = loader_->TakeSession();
    loader_.reset();
    Analyze(std::move(session));
  }

  Summary Finish() override {
    if (already_done_ || !options_.dry_run) return SummarizeImport(tracker_, input_, already_done_);
    if (checkpoint_->stage() != TableStage::kCreating)
      return {
          "This was a dry run, and nothing was changed. The import would go on where it stopped"};
    std::vector<TableName> dropped;
    for (const SchemaObject& object : target_.ObjectsToDrop()) {
      if (!object.kind) dropped.push_back(object.name);
    }
    return {ReportDryRun(attempt_, link_, target_.DryRunResults(), dropped)};
  }

 private:
  void ClaimPipe() {
    if (!input_.IsPipe() || !std::exchange(attempt_.retry_state().pipe_was_read, true)) return;
    throw Error(
        Reason::kStorageFailed,
        "the import was cut off, and {} cannot be read again; drop what it made, and import "
        "from a file, which can be resumed",
        input_.location());
  }

  // Reads the whole file first, so that a file which is cut short, or holds what cannot run,
  // changes nothing.
  void ReadThrough() {
    ClaimPipe();
    if (!input_.IsPipe()) written_at_ = input_.folder->WrittenAt(input_.file);
    Surveyor surveyor(*input_.folder, attempt_.job_memory() - kJobBaseCost, attempt_.stop());
    PackedReader& reader = surveyor.Open(input_.file);
    Script script(reader, input_.file, surveyor.scratch(), reading_);
    while (script.Next()) {
      ThrowIfStopped(attempt_.stop());
      const Statement& statement = script.statement();
      ScriptEntry* entry = nullptr;
      try {
        outline_.Note(script);
        if (!statement.objects.empty()) entry = outline_.Find(statement.objects[0]);
        if (statement.verb == Verb::kCreate) target_.Examine(*entry, script);
      } catch (const Error& error) {
        throw script.WithFileAndLine(error);
      }
      while (entry != nullptr && outline_.Wants(Verb::kInsert) && script.NextRow()) {
        ThrowIfStopped(attempt_.stop());
        const Bytes width = script.SkipRow();
        entry->size = {entry->size.rows + 1,
                       entry->size.bytes + width + 2 * std::ssize(script.reader().commas())};
        entry->widest_row = std::max(entry->widest_row, width);
      }
    }
    checksum_ = reader.checksum();
    FinishOutline();
    decompressor_memory_ = surveyor.decompressor_memory();
    checkpoint_.emplace(
        attempt_, link_, outline_,
        RunFor(attempt_.request(), Checksum::Of(checksum_ + std::string(NameOf(options_.content)))),
        script.step());
  }

  void FinishOutline() {
    if (outline_.entries().empty()) {
      throw Error(Reason::kDumpNotFound,
                  "{} holds no table and no row; check the dump that wrote it", input_.location());
    }
    outline_.RequireMatches();
    if (outline_.left_out().empty()) return;
    for (const std::string& phrase : outline_.left_out())
      tracker_.Omit({kOmittedStatements, phrase, "an import changes nothing but its databases"});
    tracker_.Note(fmt::format(
        "Left out, because an import changes nothing but its databases: {}. Run those statements "
        "with the mysql client if you need them.",
        fmt::join(outline_.left_out(), ", ")));
  }

  void DecideAll() {
    std::vector<ScriptEntry*> entries;
    for (ScriptEntry& entry : outline_.entries()) entries.push_back(&entry);
    try {
      target_.DecideAll(entries);
    } catch (const Error& error) {
      // A rival attempt writes its checkpoint before it creates anything.
      if (error.reason() != Reason::kTableExists || !checkpoint_->TryResume(target_)) throw;
      throw Error(Reason::kSourceChanged, "another attempt began this import first");
    }
  }

  void CountEarlierWork() {
    Tracker::Advance all{.work = input_.size.value_or(0)};
    for (const ScriptEntry& entry : outline_.entries()) {
      if (!entry.EndsAsTable()) continue;
      all = {all.work, all.tables + 1, all.rows + entry.size.rows, all.bytes + entry.size.bytes};
    }
    tracker_.SetTotals(all.tables, all.work + all.tables * kWorkPerTable / 2);
    if (checkpoint_ && checkpoint_->stage() > TableStage::kLoading) tracker_.AddEarlier(all);
  }

  // Runs `step` on a worker, while this thread watches the server.
  void OnWorker(const std::function<void()>& step) {
    WorkerPool pool = attempt_.NewPool(link_.plan().threads);
    pool.Submit([&](int) {
      Locating({.file = input_.file}, [&] { loader_->Retrying(input_.location(), step); });
    });
    link_.Run(pool);
  }

  // A changed file is not worth another attempt, which would take it for another file and load it
  // from its start.
  void RequireUnchanged(bool is_unchanged) const {
    if (is_unchanged) return;
    throw Error(Reason::kStorageFailed,
                "{} was written to while it was imported; import a copy that stays as it is, with "
                "ifExists Replace",
                input_.location());
  }

  void RunStatements() {
    tracker_.SetStage("Loading");
    ReportedProgress reported;
    std::unique_ptr<ScriptRunner> paused;
    std::optional<AnalyzeTarget> to_bound;
    do {
      if (to_bound) BoundAutoAnalyze(attempt_, link_, {*to_bound});
      OnWorker([&] {
        std::unique_ptr<ScriptRunner> runner = std::move(paused);
        if (!runner) {
          if (streams_) ClaimPipe();
          runner = std::make_unique<ScriptRunner>(
              ScriptRunner::Parts{attempt_, link_, outline_, target_, *loader_,
                                  checkpoint_ ? &checkpoint_->checkpoint() : nullptr, reported},
              input_.file, reading_);
        }
        RequireUnchanged(!written_at_ || written_at_ == input_.folder->WrittenAt(input_.file));
        to_bound = runner->Run();
        paused = std::move(runner);
      });
    } while (to_bound);
    RequireUnchanged(streams_ || paused->checksum() == checksum_);
  }

  // Checks for indexes that an unfinished import of a folder left out of these tables.
  void CheckDeferredIndexes() {
    const ImportRun any{.schema = options_.checkpoint_schema};
    const std::set<TableName> deferred = ListDeferred(link_.control(), any);
    std::vector<std::string> lacking;
    for (const ScriptEntry& entry : outline_.entries()) {
      const TableName& name = entry.destination.name;
      if (!entry.EndsAsTable() || !deferred.contains(name)) continue;
      entry.ownership == Ownership::kCreated ? ForgetDeferred(link_.control(), any, name)
                                             : lacking.push_back(name.Display());
    }
    if (!lacking.empty()) NoteMissingIndexes(tracker_, any, lacking);
  }

  void CheckTables() {
    tracker_.SetStage("Verifying");
    const int64_t tables = std::ranges::count_if(outline_.entries(), &ScriptEntry::EndsAsTable);
    if (streams_) tracker_.SetTotals(tables, 0);
    OnWorker([&] {
      for (const ScriptEntry& entry : outline_.entries()) {
        if (entry.EndsAsTable() && !entry.counted)
          CheckRows(attempt_, link_, *loader_, outline_, entry);
      }
    });
    tracker_.Add({.tables = tables});
  }

  void Analyze(std::unique_ptr<Session> session) {
    if (checkpoint_) {
      AnalyzeImported(attempt_, link_, std::move(session), checkpoint_->Unfinished());
      return checkpoint_->Advance(TableStage::kDone);
    }
    std::vector<LoadedTable> tables;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.EndsAsTable()) tables.push_back({&entry, nullptr});
    }
    AnalyzeImported(attempt_, link_, std::move(session), tables);
  }

  Attempt& attempt_;
  ServerLink& link_;
  Tracker& tracker_;
  const ImportOptions& options_;
  Input input_;
  bool streams_;  // It runs the statements as it first reads them.
  Script::Options reading_;
  Outline outline_;
  ScriptTarget target_;
  Bytes decompressor_memory_;
  // This and the checksum are of the file as it was checked.
  std::optional<std::time_t> written_at_;
  std::string checksum_;
  std::optional<ScriptCheckpoint> checkpoint_;
  std::optional<Loader> loader_;
  bool already_done_ = false;
};

}  // namespace

std::unique_ptr<Job> MakeScriptJob(Attempt& attempt, ServerLink& link, Input input) {
  return std::make_unique<ScriptJob>(attempt, link, std::move(input));
}

}  // namespace headroom
