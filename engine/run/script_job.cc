#include "engine/run/script_job.h"

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/load/checkpoint/run_record.h"
#include "engine/load/checkpoint/table_claim.h"
#include "engine/load/checks/dry_run.h"
#include "engine/load/checks/option_checks.h"
#include "engine/load/checks/orphans.h"
#include "engine/load/checks/rehearsal.h"
#include "engine/load/loader/changed_file.h"
#include "engine/load/plan/import_checks.h"
#include "engine/load/plan/script/script_decisions.h"
#include "engine/load/script/script_checkpoint.h"
#include "engine/load/script/script_runner.h"
#include "engine/load/script/script_swap.h"
#include "engine/load/swap/old_tables.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/duplicate_report.h"
#include "engine/load/target/statistics.h"
#include "engine/run/import_job.h"
#include "engine/run/verbatim_job.h"
#include "engine/source/surveyor.h"
#include "engine/verify/script_comparison.h"

namespace headroom {
namespace {

// Returns the memory that the job can spare for one statement's tokens, and for a pipe's
// decompressor and outline.
Bytes ShareOf(const Attempt& attempt) {
  return std::min((attempt.job_memory() - kJobBaseCost) / 5, 64 * kMiB);
}

void CheckOptions(const ImportOptions& options, const Input& input) {
  RequireApplicable(options, kSqlFileInput);
  RequireSuited(options.content, options.if_exists);
  if (input.IsPipe() && options.verify == Verification::kRows) {
    throw Error(Reason::kInvalidSpec,
                "verify Rows reads the file again, and {} can be read only once; use verify Counts",
                input.location());
  }
  if (input.IsPipe() && !options.dry_run && DestroysRows(options.if_exists)) {
    throw Error(Reason::kInvalidSpec,
                "ifExists {} destroys rows only for a dump that has been checked, and {} can be "
                "read only once; save it to a file first",
                NameOf(options.if_exists), input.location());
  }
}

Script::Options ReadingFor(const Attempt& attempt, ServerLink& link) {
  return {
      {link.traits().runs_all_versioned_comments ? ServerVersion()
                                                 : ServerVersion::Parse(link.server().version())},
      link.control().FirstRow("SELECT @@GLOBAL.sql_mode").at(0),
      attempt.request().import.default_database,
      ShareOf(attempt)};
}

// Imports a file that is shaped like a dump.
class ScriptJob final : public Job {
 public:
  ScriptJob(Attempt& attempt, ServerLink& link, Input input)
      : attempt_(attempt),
        link_(link),
        tracker_(attempt.tracker()),
        options_(attempt.request().import),
        input_(std::move(input)),
        streams_(input_.IsPipe() && !options_.dry_run),
        reading_(ReadingFor(attempt, link)),
        outline_(attempt.request().tables, options_,
                 link.control().Integer("SELECT @@lower_case_table_names") != 0,
                 streams_ ? ShareOf(attempt) : (attempt.job_memory() - kJobBaseCost) / 2),
        target_(attempt, link, outline_),
        decompressor_memory_(std::max(ShareOf(attempt), kDecompressorCost)) {
    CheckOptions(options_, input_);
    CheckSourceTimeZone(options_, link.control(), "");
    if (options_.if_exists == IfExists::kSwap) swap_.emplace(attempt, link, outline_);
  }

  void Survey() override {
    if (!streams_) ReadThrough();
    const int64_t tables = std::ssize(outline_.entries());
    const Bytes held = streams_ ? ShareOf(attempt_) : outline_.held();
    std::vector<TableShape> shapes;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.selected && !entry.source.kind) shapes.push_back(entry.FilledShape());
    }
    link_.planner().ChargeWorkers(decompressor_memory_ - kDecompressorCost);
    link_.planner().SizeFor(
        tables, (held + reading_.memory - CatalogCost(tables, 0)) / CatalogCost(0, 1), shapes);
    if (streams_ || outline_.fires_triggers()) {
      link_.UseFewerThreads(1, LimitedBy::kConsistency,
                            streams_ ? "the statements of a pipe run in their order"
                                     : "the file's triggers are to see its rows in their order");
    }
    if (options_.verify == Verification::kRows) RequireComparable(outline_);
  }

  void Prepare() override {
    if (streams_) {
      CountEarlierWork(/*has_rows=*/false);
      link_.AdoptPlan();
      return OpenLoaders();
    }
    already_done_ = record_->IsOver() || (record_->finished() && !swap_ && HasEveryTable());
    if (!already_done_) claim_->Take();
    const bool resumes = !already_done_ && Inspect();
    CountEarlierWork(/*has_rows=*/!NeedsRows() || checkpoint_->stage() > TableStage::kLoading);
    if (already_done_) return;
    link_.AdoptPlan();
    OpenLoaders();
    Check(resumes);
    if (options_.dry_run) return;
    record_->Begin();
    claim_->Take();
    if (swap_) swap_->Begin();
    if (!NeedsRows() || checkpoint_->stage() != TableStage::kCreating) return;
    if (options_.if_exists == IfExists::kAppend)
      OnWorker(
          [&] { NoteEarlierOrphans(attempt_, link_, loader(), record_->run(), ImportedTables()); });
    tracker_.SetStage("Creating");
    OnWorker([&] { checkpoint_->Begin(loader(), target_); });
  }

  void RunUnits() override {
    if (already_done_ || options_.dry_run) return;
    if (NeedsRows() && (!checkpoint_ || checkpoint_->stage() == TableStage::kLoading)) {
      LoadTables();
      if (streams_) FinishOutline();
      NoteAdjustedValues();
      CheckTables();
      if (checkpoint_) checkpoint_->Advance(TableStage::kAnalyzing);
    }
    std::unique_ptr<Session> session = loaders_->CloseAllButOneSession();
    if (NeedsRows())
      AnalyzeImported(attempt_, link_, std::move(session), Tables(/*unfinished_only=*/true));
    if (NeedsRows() && checkpoint_) checkpoint_->Advance(TableStage::kDone);
    if (!swap_) return;
    old_tables_ = swap_->Run(loader());
  }

  Summary Finish() override {
    if (options_.dry_run && !already_done_) return FinishDryRun();
    Summary summary =
        SummarizeImport(attempt_, input_, already_done_, options_.content != Content::kSchema);
    if (options_.dry_run || (already_done_ && record_->finished())) return summary;
    AddSentence(summary, old_tables_);
    const std::vector<LoadedTable> tables =
        swap_ ? std::vector<LoadedTable>() : Tables(/*unfinished_only=*/false);
    AddSentence(summary, ReportDuplicates(attempt_, link_, tables));
    std::vector<const TableCheckpoint*> own(tables.size());
    std::ranges::transform(tables, own.begin(), &LoadedTable::checkpoint);
    if (record_) record_->Finish(own);
    return summary;
  }

 private:
  bool NeedsRows() const { return !already_done_ && (!swap_ || swap_->NeedsRows()); }

  void OpenLoaders(const std::string& time_zone = "") {
    loaders_.emplace(attempt_, link_, [this, time_zone] {
      return std::make_unique<Loader>(
          attempt_, link_, *input_.folder,
          Loader::Options{.decompressor_memory = decompressor_memory_,
                          .time_zone = time_zone,
                          .may_load_data = !link_.traits().unreliable_load_data});
    });
  }
  Loader& loader() { return loaders_->At(0); }

  std::vector<TableName> Destinations() {
    std::vector<TableName> names;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.selected && !entry.source.kind && (entry.created || !entry.changes.defines))
        names.push_back(entry.destination.name);
    }
    return names;
  }

  // A finished run loads the file again only if none of its tables is left.
  bool HasEveryTable() {
    std::vector<std::string> gone;
    const std::vector<TableName> names = Destinations();
    if (names.empty() && HasLostItsObjects(outline_, [&](const ScriptEntry& entry) {
          return target_.Find(entry.Loaded()).has_value();
        }))
      return false;
    for (const TableName& name : names) {
      if (!target_.Find({.name = name})) gone.push_back(name.Display());
    }
    if (gone.empty() || gone.size() == names.size()) return gone.empty();
    throw Error(Reason::kTableMissing,
                "since this file's import finished, someone has dropped or replaced {}; import "
                "those tables alone with a filter, or "
                "all of it again with a new run ID and ifExists Replace",
                ListSome(gone));
  }

  // Returns whether an earlier attempt has decided the entries.
  bool Inspect() {
    if (options_.if_exists == IfExists::kReplace)
      DisposeOfAbandoned(attempt_, link_, Destinations());
    if (swap_) {
      swap_->Inspect(record_->run(), record_->finished());
      already_done_ = swap_->AllDone();
    }
    if (!NeedsRows()) return true;
    const bool resumes = checkpoint_->TryResume(target_);
    if (!resumes) DecideAll();
    already_done_ = !swap_ && checkpoint_->stage() == TableStage::kDone;
    return resumes;
  }

  void Check(bool resumes) {
    std::vector<const TableRecord*> records;
    if (swap_) records = swap_->Check(loader());
    // The live tables of a swap may have changed since its first attempt.
    if (!NeedsRows() || (resumes && !swap_)) return;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.ownership == Ownership::kSkipped) continue;
      records.push_back(&entry);
      if (entry.widest_row > link_.plan().buffer_bytes)
        loader().PlanWide(entry.widest_row, "the widest row of " + entry.source.Display());
    }
    extras_ = Rehearse(attempt_, link_, records, target_.DroppedWithDatabases());
  }

  Summary FinishDryRun() {
    if (!NeedsRows() || checkpoint_->stage() != TableStage::kCreating)
      return {
          "This was a dry run, and nothing was changed. The import would go on where it stopped"};
    std::vector<TableResult> results = target_.DryRunResults();
    if (swap_) std::ranges::move(swap_->DryRunResults(), std::back_inserter(results));
    std::ranges::move(extras_, std::back_inserter(results));
    return {ReportDryRun(tracker_, std::move(results))};
  }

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
    Surveyor surveyor(*input_.folder, attempt_.job_memory() - kJobBaseCost, attempt_.stop(),
                      attempt_.request().identities);
    PackedReader& reader = surveyor.Open(input_.file);
    Script script(reader, input_.file, surveyor.scratch(), reading_);
    while (script.Next()) {
      ThrowIfStopped(attempt_.stop());
      const Statement& statement = script.statement();
      ScriptEntry* entry = nullptr;
      try {
        outline_.Note(script);
        if (!statement.objects.empty()) entry = outline_.Find(statement.objects[0]);
        target_.Examine(script);
        if (swap_) swap_->Note(script);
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
    CheckSourceTimeZone(options_, link_.control(), outline_.time_zone());
    record_.emplace(attempt_, link_,
                    Checksum::Of(checksum_ + std::string(NameOf(options_.content))));
    checkpoint_.emplace(attempt_, link_, outline_, record_->run(), script.step());
    claim_.emplace(attempt_, link_, record_->run(), Destinations(), /*is_alone=*/swap_.has_value());
  }

  void FinishOutline() {
    outline_.RequireDatabasesKept(input_.file);
    if (outline_.entries().empty()) {
      throw Error(Reason::kDumpNotFound,
                  "{} holds no table and no row; check the dump that wrote it", input_.location());
    }
    outline_.RequireMatches();
    NoteLeftOut(tracker_, outline_.left_out());
  }

  void DecideAll() {
    std::vector<ScriptEntry*> entries;
    for (ScriptEntry& entry : outline_.entries()) entries.push_back(&entry);
    try {
      target_.DecideAll(entries, /*is_whole=*/true);
    } catch (const Error& error) {
      // A rival attempt writes its checkpoint before it creates anything.
      if (error.reason() != Reason::kTableExists || !checkpoint_->TryResume(target_)) throw;
      throw Error(Reason::kSourceChanged, "another attempt began this import first");
    }
  }

  void CountEarlierWork(bool has_rows) {
    Tracker::Advance all{.work = input_.size.value_or(0)};
    for (const ScriptEntry& entry : outline_.entries()) {
      if (NeedsRows() ? !entry.EndsAsTable() : !entry.selected || entry.source.kind) continue;
      all = {all.work, all.tables + 1, all.rows + entry.size.rows, all.bytes + entry.size.bytes};
    }
    tracker_.SetTotals(all.tables, all.work + all.tables * kWorkPerTable / 2);
    if (has_rows) tracker_.AddEarlier(all);
  }

  // Runs `step` on a worker, while this thread watches the server.
  void OnWorker(const std::function<void()>& step) {
    WorkerPool pool = attempt_.NewPool(link_.plan().threads);
    pool.Submit([&](int) {
      Locating({.file = input_.file}, [&] { loader().Retrying(input_.location(), step); });
    });
    link_.Run(pool);
  }

  void RunStatements() {
    tracker_.SetStage("Loading");
    ReportedProgress reported;
    LaneFailures failures;
    std::unique_ptr<ScriptRunner> paused;
    std::optional<AnalyzeTarget> to_bound;
    const auto run_on = [&] {
      std::unique_ptr<ScriptRunner> runner = std::move(paused);
      if (!runner) {
        if (streams_) ClaimPipe();
        runner = std::make_unique<ScriptRunner>(
            ScriptRunner::Parts{attempt_, link_, outline_, target_, *loaders_,
                                checkpoint_ ? &*checkpoint_ : nullptr, reported, failures},
            input_.file, reading_);
      }
      to_bound = runner->Run();
      if (!to_bound) return std::optional(loader().checksum() == checksum_);
      paused = std::move(runner);
      return std::optional<bool>();
    };
    do {
      if (to_bound) BoundAutoAnalyze(attempt_, link_, {*to_bound});
      OnWorker([&] {
        if (streams_) return static_cast<void>(run_on());
        LoadUnchanged(input_, written_at_, loader(), checkpoint_->checkpoint(), run_on);
      });
    } while (to_bound);
  }

  void NoteAdjustedValues() {
    std::vector<std::string> tables;
    int64_t values = 0;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.adjusted_values > 0) tables.push_back(entry.destination.Display());
      values += entry.adjusted_values;
    }
    if (values == 0) return;
    tracker_.Note(fmt::format("The server adjusted {} to fit {}, as the file's sql_mode allows.",
                              Count(values, "value"), ListSome(tables)));
  }

  void LoadTables() {
    const ImportRun any{.schema = options_.checkpoint_schema};
    try {
      RunStatements();
      const std::set<TableName> deferred = ListDeferred(link_.control(), any);
      std::vector<TableRecord*> lacking;
      for (ScriptEntry& entry : outline_.entries()) {
        entry.lacks_indexes = entry.EndsAsTable() && deferred.contains(entry.load_name);
        if (entry.lacks_indexes) lacking.push_back(&entry);
      }
      BuildDeferred(attempt_, link_, *loaders_, any, lacking);
    } catch (const Error&) {
      NoteMissingIndexes(tracker_, any, outline_.entries());
      throw;
    }
  }

  void CheckTables() {
    tracker_.SetStage("Verifying");
    const int64_t tables = std::ranges::count_if(outline_.entries(), &ScriptEntry::EndsAsTable);
    if (streams_) tracker_.SetTotals(tables, 0);
    WorkerPool pool = attempt_.NewPool(link_.plan().threads);
    for (const ScriptEntry& entry : outline_.entries()) {
      if (!entry.EndsAsTable() || entry.counted) continue;
      loaders_->Submit(pool, entry, [&](int index) {
        CheckRows(attempt_, link_, loaders_->At(index), outline_, entry);
      });
    }
    link_.Run(pool);
    if (options_.verify == Verification::kRows) {
      OpenLoaders(outline_.time_zone());
      RequireSameRows({attempt_, link_, outline_, target_, *loaders_}, input_.file, reading_);
    }
    std::optional<Error> orphans;
    OnWorker([&] {
      orphans = FindOrphans(attempt_, link_, loader(), record_ ? &record_->run() : nullptr,
                            ImportedTables());
    });
    if (orphans) throw Error(*orphans);
    tracker_.Add({.tables = tables});
  }

  std::vector<ImportedTable> ImportedTables() {
    std::vector<ImportedTable> tables;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (!entry.EndsAsTable()) continue;
      const bool is_checked = outline_.checks_foreign_keys() && outline_.IsLinked(entry);
      tables.push_back(
          {&entry, options_.if_exists != IfExists::kAppend && entry.created && !is_checked});
    }
    return tables;
  }

  std::vector<LoadedTable> Tables(bool unfinished_only) {
    if (checkpoint_) return checkpoint_->Tables(unfinished_only);
    std::vector<LoadedTable> tables;
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.EndsAsTable()) tables.push_back({&entry, nullptr});
    }
    return tables;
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
  // A pipe has none of these four.
  std::optional<RunRecord> record_;
  std::optional<ScriptCheckpoint> checkpoint_;
  std::optional<TableClaim> claim_;
  std::optional<ScriptSwap> swap_;
  std::vector<TableResult> extras_;
  std::string old_tables_;  // What the outcome says of them.
  std::optional<Loaders> loaders_;
  bool already_done_ = false;
};

// The first read chooses the way. A pipe has no second one.
class SqlFileJob final : public Job {
 public:
  SqlFileJob(Attempt& attempt, ServerLink& link, Input input)
      : attempt_(attempt),
        link_(link),
        is_pipe_(input.IsPipe()),
        way_(std::make_unique<ScriptJob>(attempt, link, std::move(input))) {}

  void Survey() override {
    try {
      return way_->Survey();
    } catch (const Error& error) {
      if (error.reason() != Reason::kUnsupportedDump || is_pipe_) throw;
      way_.reset();
      way_ = MakeVerbatimJob(attempt_, link_, OpenInput(attempt_.location(), attempt_.stop()),
                             ReadingFor(attempt_, link_), error.what());
    }
    way_->Survey();
  }
  void Prepare() override { way_->Prepare(); }
  void RunUnits() override {
    try {
      way_->RunUnits();
    } catch (const Error& error) {
      if (error.reason() != Reason::kUnsupportedDump || !is_pipe_) throw;
      throw Located({error.reason(), "{}; a file may hold more than a dump, and a pipe may not",
                     error.what()},
                    error.location());
    }
  }
  Summary Finish() override { return way_->Finish(); }

 private:
  Attempt& attempt_;
  ServerLink& link_;
  bool is_pipe_;
  std::unique_ptr<Job> way_;
};

}  // namespace

void NoteLeftOut(Tracker& tracker, const std::set<std::string>& phrases) {
  if (phrases.empty()) return;
  for (const std::string& phrase : phrases)
    tracker.Omit({kOmittedStatements, phrase, "an import changes nothing but its databases"});
  tracker.Note(fmt::format(
      "Left out, because an import changes nothing but its databases: {}. Run those statements "
      "with the mysql client if you need them.",
      fmt::join(phrases, ", ")));
}

std::unique_ptr<Job> MakeScriptJob(Attempt& attempt, ServerLink& link, Input input) {
  return std::make_unique<SqlFileJob>(attempt, link, std::move(input));
}

}  // namespace headroom
