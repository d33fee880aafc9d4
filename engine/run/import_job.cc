#include "engine/run/import_job.h"

#include <algorithm>
#include <utility>

#include "engine/load/checkpoint/run_record.h"
#include "engine/load/checkpoint/table_claim.h"
#include "engine/load/checks/dry_run.h"
#include "engine/load/checks/dump_checks.h"
#include "engine/load/checks/option_checks.h"
#include "engine/load/checks/orphans.h"
#include "engine/load/csv/csv_import.h"
#include "engine/load/loader/loader_pool.h"
#include "engine/load/loader/table_loads.h"
#include "engine/load/objects/account_imports.h"
#include "engine/load/objects/object_imports.h"
#include "engine/load/plan/index_choice.h"
#include "engine/load/swap/old_tables.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/duplicate_report.h"
#include "engine/load/target/existing_tables.h"
#include "engine/load/target/import_survey.h"
#include "engine/load/target/replica_seed.h"
#include "engine/load/target/statistics.h"
#include "engine/load/target/table_checks.h"
#include "engine/load/target/table_setup.h"
#include "engine/replay/log_replay.h"
#include "engine/run/import_shard_job.h"
#include "engine/run/script_job.h"
#include "engine/sizing/quantity.h"
#include "engine/source/decryption.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/verify/row_comparison.h"

namespace headroom {
namespace {

class ImportJob final : public Job {
 public:
  ImportJob(Attempt& attempt, ServerLink& link, Input input)
      : attempt_(attempt),
        link_(link),
        tracker_(attempt.tracker()),
        options_(attempt.request().import),
        renamer_(options_.rename),
        input_(std::move(input)),
        csv_(options_.csv == CsvOptions{} ? nullptr
                                          : std::make_unique<CsvImport>(attempt, link, input_)),
        dump_(csv_ ? CompleteDump(csv_->manifest()) : OpenDump(attempt, link, input_)) {
    dump_.Restrict(options_.content);
    const std::optional<ForeignOrigin>& foreign = dump_.manifest().foreign;
    CheckSourceTimeZone(options_, link.control(), foreign ? foreign->time_zone : "UTC");
    record_.emplace(attempt, link, dump_.fingerprint());
    run_ = record_->run();
  }

  void Survey() override {
    selection_ = SelectTables(dump_, run_, attempt_.request(), renamer_);
    SizeForDump(link_, dump_.manifest());
    const std::vector<Omission>& omissions = dump_.manifest().omissions;
    for (const Omission& omission : omissions) tracker_.Omit(omission);
    if (!omissions.empty())
      tracker_.Note(fmt::format("The dump is partial: it lacks {}.", DescribeOmissions(omissions)));
  }

  void Prepare() override {
    already_done_ = record_->IsOver();
    if (already_done_) {
      for (TableImport& table : selection_.tables) CountAsDone(table);
      return CountEarlierWork();
    }
    if (options_.seed_replica)
      CheckSeed(attempt_, link_, dump_.manifest(), HasBegun(link_.control(), run_));
    if (attempt_.request().ReplaysLog()) replay_.emplace(attempt_, link_, run_, dump_.manifest());
    claim_.emplace(attempt_, link_, run_, DestinationsOf(selection_),
                   /*is_alone=*/Swaps() || replay_);
    claim_->Take();
    only_replays_ = replay_ && !Swaps() && ResumeReplay();
    if (!only_replays_) Inspect();
    if (already_done_) return;

    link_.AdoptPlan();
    loaders_.emplace(attempt_, link_, *input_.folder, dump_.manifest());
    if (replay_ && !replay_->is_done()) {
      WithLoader("the log", [&](DumpLoader& loader) { replay_->Check(loader); });
      tracker_.SetTotals(std::ssize(selection_.tables), TotalWork() + replay_->work());
    }
    if (only_replays_) return;
    WithAccounts([&](DumpLoader& loader) { accounts_->Check(loader); });
    extras_ = CheckDump(attempt_, link_, *loaders_, renamer_, selection_, *objects_,
                        swap_ ? &*swap_ : nullptr);
    NarrowForTables();
    if (csv_) csv_->Check(*loaders_, selection_.tables.front());
    if (options_.dry_run) return;
    // Where the checkpoints are to live in a database of the dump, that gets the dump's options.
    CreateDatabases([&](const std::string& name) { return name == run_.schema; });
    record_->Begin();
    claim_->Take();
    if (replay_) replay_->Begin();
    WithObjects([&](DumpLoader& loader) { objects_->Begin(loader); });
    if (swap_) swap_->Begin();
    if (options_.if_exists == IfExists::kAppend && HasRows())
      WithLoader("the foreign keys", [&](DumpLoader& loader) {
        NoteEarlierOrphans(attempt_, link_, loader, run_, ImportedTables());
      });
    if (attempt_.retry_state().restart) {
      for (const TableImport& table : selection_.tables) table.checkpoint.Remove(link_.control());
      attempt_.retry_state().restart = false;
    }
    loaders_->TryLoadData(run_);
  }

  void RunUnits() override {
    if (already_done_ || options_.dry_run) return;
    if (only_replays_) return Replay();
    CreateObjects(ObjectPhase::kBeforeDatabases);
    CreateDatabases([](const std::string&) { return true; });
    CreateObjects(ObjectPhase::kBeforeTables);
    ForEachTable([](const TableImport& table) { return table.action == TableAction::kReplace; },
                 [&](DumpLoader& loader, TableImport& table) {
                   DropIfReplaced(attempt_, link_, loader, table);
                 });
    SetUpTables();
    BoundSamples();
    if (attempt_.IsPrepare()) return PrepareForShards();
    LoadTables();
    ForEachTable(
        [](const TableImport& table) {
          return table.stage == TableStage::kLoading && !table.counted_rows.empty() &&
                 !table.loaded_at_once;
        },
        [&](DumpLoader& loader, TableImport& table) { RebaseIds(attempt_, link_, loader, table); });
    Verify();
    // Orphans and a failed ANALYZE hold back only a swap. They leave the tables unfinished, so that
    // another attempt looks again.
    std::optional<Error> failure = replay_ ? std::nullopt : CountOrphans();
    if (failure && swap_) throw Error(*failure);
    WithAccounts([&](DumpLoader& loader) { accounts_->Create(loader); });
    // Triggers come after the rows, so that none fires for them, and after ANALYZE, for which the
    // server would parse them and keep them in memory.
    if (!failure) failure = TryAnalyze();
    if (failure && swap_) throw Error(*failure);
    if (swap_ && replay_ && !swap_->exchanged() && !swap_->empty()) {
      swap_->LinkShadows();
      Replay();
    }
    if (swap_) swap_->Run(loaders_->LoaderAt(0), *objects_);
    CreateObjects(ObjectPhase::kAfterRows);
    WithAccounts([&](DumpLoader& loader) { accounts_->Grant(loader); });
    if (failure) throw Error(*failure);
    // The order matters: an account is not done while an object that it has rights on is missing.
    objects_->Finish();
    accounts_->Finish();
    if (replay_ && !swap_) Replay();
  }

  Summary Finish() override {
    if (attempt_.IsPrepare() && !already_done_ && !only_replays_ && !options_.dry_run) {
      return Prepared(attempt_, link_,
                      fmt::format("{} from {}", Count(std::ssize(selection_.tables), "table"),
                                  input_.location()));
    }
    if (csv_ && already_done_) csv_->DiscountRejects(selection_.tables.front());
    const bool has_tried = options_.dry_run && !already_done_;
    Summary summary = has_tried ? Summary{ReportDryRun(tracker_, DryRunResults())}
                                : SummarizeImport(attempt_, input_, already_done_, HasRows());
    if (csv_) AddSentence(summary, csv_->report());
    if (replay_ && !already_done_) AddSentence(summary, replay_->Report());
    if (has_tried) return summary;
    if (dump_.manifest().IsPartial())
      AddSentence(summary, "The dump is partial, and lacks " +
                               DescribeOmissions(dump_.manifest().omissions));
    if (options_.dry_run || record_->IsOver()) return summary;
    std::vector<LoadedTable> loaded;
    std::vector<const TableCheckpoint*> own;
    for (const TableImport& table : selection_.tables) {
      if (table.left_out || swap_) continue;
      loaded.push_back({&table, &table.checkpoint});
      own.push_back(&table.checkpoint);
    }
    if (swap_) AddSentence(summary, swap_->Finish());
    AddSentence(summary, ReportDuplicates(attempt_, link_, loaded));
    if (options_.seed_replica) AddSentence(summary, FinishSeed(link_, dump_.manifest()));
    record_->Finish(own);
    return summary;
  }

 private:
  bool Swaps() const { return options_.if_exists == IfExists::kSwap; }

  void CountAsDone(TableImport& table) {
    table.Skip();
    for (size_t file = 0; file < table.counted_rows.size(); ++file)
      tracker_.AddEarlier(table.CountUpTo(file, table.source.files[file].rows));
  }

  void Inspect() {
    if (Swaps()) InspectSwap();
    if (options_.if_exists == IfExists::kReplace)
      DisposeOfAbandoned(attempt_, link_, DestinationsOf(selection_));
    InspectTarget(attempt_, link_, run_, selection_.tables, record_->finished());
    std::set<TableName> leaving = swap_ ? swap_->Leaving() : std::set<TableName>();
    for (const TableImport& table : selection_.tables) {
      if (table.action == TableAction::kReplace) leaving.insert(table.destination.name);
    }
    objects_.emplace(attempt_, link_, run_, renamer_, selection_.objects, dump_.manifest().content,
                     leaving);
    accounts_.emplace(attempt_, link_, run_, renamer_, dump_.manifest());
    CountEarlierWork();
    already_done_ = (!swap_ || swap_->empty()) && objects_->AllDone() && accounts_->AllDone() &&
                    std::ranges::all_of(selection_.tables, [](const TableImport& table) {
                      return table.stage == TableStage::kDone && !table.lacks_indexes;
                    });
    if (replay_ && !swap_) already_done_ = false;
    if (replay_ && swap_ && !swap_->exchanged() && !swap_->empty()) JudgeShadows();
  }

  [[noreturn]] static void ThrowPartlyReplayed() {
    throw Error(Reason::kTableExists,
                "some of the tables to which this run has applied the log have been dropped or "
                "imported since; start over with --restart or a new resource, and ifExists Replace "
                "or Swap");
  }

  // Returns whether the log has changed the tables, which then must not be compared with the dump.
  bool ResumeReplay() {
    if (!replay_->has_begun()) return false;
    ExistingTables existing(link_.control());
    if (std::ranges::none_of(selection_.tables, [&](const TableImport& table) {
          return existing.Find(table.load_name).has_value();
        })) {
      replay_->Forget();
      return false;
    }
    const std::map<std::string, StoredTable> stored = ReadRun(link_.control(), run_);
    for (TableImport& table : selection_.tables) {
      if (!stored.contains(table.checkpoint.id())) ThrowPartlyReplayed();
      CountAsDone(table);
    }
    CountEarlierWork();
    already_done_ = replay_->is_done();
    return true;
  }

  // The log goes on all shadows together, from where it stopped or from the start.
  void JudgeShadows() {
    const auto count = [&](auto is_so) {
      return std::ranges::count_if(selection_.tables, [&](const TableImport& table) {
        return swap_->Takes(table) && is_so(table);
      });
    };
    const auto all = std::ssize(selection_.tables);
    if (count([](const TableImport&) { return true; }) < all) ThrowPartlyReplayed();
    if (count(std::mem_fn(&TableImport::CreatesTable)) == all) replay_->Forget();
    if (replay_->has_begun() &&
        count([](const TableImport& table) { return table.stage == TableStage::kDone; }) < all)
      ThrowPartlyReplayed();
  }

  void Replay() {
    loaders_->CloseAll();  // Their memory is the replay's meanwhile.
    replay_->Run([this] {
      if (const std::optional<Error> orphans = CountOrphans()) throw Error(*orphans);
    });
  }

  void InspectSwap() {
    std::vector<Swap::Candidate> candidates;
    for (TableImport& table : selection_.tables) {
      Swap::Candidate& candidate =
          candidates.emplace_back(Swap::Candidate{&table, table.source.name});
      for (const DataFile& file : table.source.files) candidate.positions.push_back(file.rows);
    }
    swap_.emplace(attempt_, link_, run_, std::move(candidates), record_->finished());
    for (TableImport& table : selection_.tables) {
      if (swap_->exchanged() || !swap_->Takes(table)) CountAsDone(table);
    }
  }

  std::vector<TableResult> DryRunResults() const {
    std::vector<TableResult> results;
    for (const TableImport& table : selection_.tables) results.push_back(DryRunRowOf(table));
    if (only_replays_) return results;
    for (const auto& others : {objects_->DryRunResults(), accounts_->DryRunResults(), extras_,
                               replay_ ? replay_->DryRunResults() : std::vector<TableResult>()})
      results.insert(results.end(), others.begin(), others.end());
    return results;
  }

  std::vector<ImportedTable> ImportedTables() const {
    std::vector<ImportedTable> tables;
    for (const TableImport& table : selection_.tables) {
      const DumpedTable& source = table.source;
      const bool is_whole = options_.if_exists != IfExists::kAppend && source.where.empty() &&
                            !source.schema.name.empty();
      if (!table.left_out && (!swap_ || swap_->Takes(table))) tables.push_back({&table, is_whole});
    }
    return tables;
  }

  std::optional<Error> CountOrphans() {
    if (!HasRows() || (swap_ ? swap_->exchanged() : !replay_ && UnfinishedTables().empty()))
      return std::nullopt;
    std::optional<Error> orphans;
    WithLoader("the foreign keys", [&](DumpLoader& loader) {
      orphans = FindOrphans(attempt_, link_, loader, &run_, ImportedTables());
    });
    return orphans;
  }

  // The finish step is this same job, which finds the rows in.
  void PrepareForShards() {
    PrepareIndexes(attempt_, link_, *loaders_, run_, selection_.tables);
    if (options_.verify != Verification::kRows) RecordAnalyzed(attempt_, link_, UnfinishedTables());
  }

  std::vector<LoadedTable> UnfinishedTables() const {
    std::vector<LoadedTable> tables;
    for (const TableImport& table : selection_.tables) {
      if (table.stage != TableStage::kDone) tables.push_back({&table, &table.checkpoint});
    }
    return tables;
  }

  void ForEachTable(const LoaderPool::Predicate& wanted, const LoaderPool::Task& step) {
    loaders_->ForEach(selection_.tables, wanted, step);
  }

  void WithLoader(std::string_view what, const std::function<void(DumpLoader&)>& step) {
    loaders_->LoaderAt(0).Retrying(what, [&] { step(loaders_->LoaderAt(0)); });
  }

  void WithObjects(const std::function<void(DumpLoader&)>& step) {
    if (objects_->count() > 0) WithLoader("the views and other objects", step);
  }

  void WithAccounts(const std::function<void(DumpLoader&)>& step) {
    if (!accounts_->AllDone()) WithLoader("the accounts", step);
  }

  void CreateObjects(ObjectPhase phase) {
    WithObjects([&](DumpLoader& loader) { objects_->Create(loader, phase); });
  }

  void NarrowForTables() {
    std::vector<TableShape> shapes;
    for (const TableImport& table : selection_.tables) shapes.push_back(table.shape);
    if (link_.NarrowFor(shapes)) loaders_->CloseAll();
  }

  int64_t TotalWork() const {
    int64_t work = 0;
    for (const TableImport& table : selection_.tables)
      work += kWorkPerTable + table.source.DataBytes();
    return work;
  }

  void CountEarlierWork() {
    for (const TableImport& table : selection_.tables) {
      if (table.stage > TableStage::kCreating) tracker_.AddEarlier({.work = kWorkPerTable / 2});
      if (table.stage > TableStage::kLoading) tracker_.AddEarlier({.tables = 1});
      if (table.stage == TableStage::kDone) tracker_.AddEarlier({.work = kWorkPerTable / 2});
    }
    tracker_.SetTotals(std::ssize(selection_.tables), TotalWork());
  }

  void CreateDatabases(const std::function<bool(const std::string&)>& wanted) {
    const std::vector<std::string> existing = ListDatabases(link_.control());
    for (const auto& [name, source] : selection_.databases) {
      if (!wanted(name) || std::ranges::binary_search(existing, name)) continue;
      try {
        link_.control().Execute(RewriteCreateDatabase(
            loaders_->LoaderAt(0).ReadDatabaseDefinition(*source).create, name));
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
    loaders_->LoaderAt(0).Retrying("the tables", [&] {
      for (const TableCheckpoint* begun : BeginNew(loaders_->LoaderAt(0).connection(), checkpoints))
        missing[begun]->begun = true;
    });
    Rendezvous creations(std::chrono::milliseconds(100),
                         std::ranges::count_if(selection_.tables, [](const TableImport& table) {
                           return table.action == TableAction::kCreate ||
                                  table.action == TableAction::kReplace;
                         }));
    // Workers that also analyze would not meet.
    const bool finishes_later = link_.traits().merges_creations;
    const auto finish = [&](DumpLoader& loader, TableImport& table) {
      if (!table.counted_rows.empty()) RebaseIds(attempt_, link_, loader, table);
      FinishAtOnce(loader, table);
    };
    ForEachTable(
        [](const TableImport& table) { return table.action != TableAction::kResume; },
        [&](DumpLoader& loader, TableImport& table) {
          SetUpTable(attempt_, link_, loader, renamer_, creations, table);
          if (table.loaded_at_once && !finishes_later) finish(loader, table);
          if (GoesFirst(table)) {
            for (size_t file = 0; file < table.source.files.size(); ++file)
              loader.LoadFile(table, file);
          }
          CloseIfNew(link_, loader, table);
          tracker_.Add({.work = kWorkPerTable / 2, .tables = table.loaded_at_once ? 1 : 0});
        });
    if (finishes_later) ForEachTable(&TableImport::loaded_at_once, finish);
  }

  // A tight server gets a few wide rows before the smaller tables are created, since those can then
  // have the memory that the rows have left. They must be too few for an ANALYZE of its own.
  bool GoesFirst(const TableImport& table) const {
    const int64_t most_rows =
        link_.planner().costs().analyzes_by_itself ? kLeastAutoAnalyzed : kLeastRowsToDefer;
    return link_.planner().IsTight() && !attempt_.IsPrepare() && table.IsNew() &&
           table.transactional && table.size.rows < most_rows &&
           table.size.bytes <= kSmallToAnalyze &&
           std::ranges::any_of(table.source.files, [&](const DataFile& file) {
             return file.widest_row > link_.plan().buffer_bytes;
           });
  }

  void LoadTables() try {
    PrepareIndexes(attempt_, link_, *loaders_, run_, selection_.tables);
    if (csv_) csv_->Load(*loaders_, selection_.tables.front());
    LoadRows(attempt_, link_, *loaders_, selection_.tables);
    BuildIndexes(attempt_, link_, *loaders_, run_, selection_.tables);
  } catch (const Error& error) {
    NoteMissingIndexes(tracker_, run_, selection_.tables);
    if (!csv_ || error.reason() == Reason::kInterrupted || error.reason() == Reason::kServerLost)
      throw;
    throw csv_->WithRowsLoaded(error, selection_.tables.front());
  }

  // Where opening a table is costly, this runs while the session still has it open.
  void FinishAtOnce(DumpLoader& loader, TableImport& table) {
    if (options_.verify == Verification::kCounts && HasRows())
      CheckRowCount(attempt_, link_, loader, table);
    table.counted = true;
    TryAnalyzeSmall(attempt_, link_, loader.session(), table);
  }

  bool HasRows() const { return dump_.manifest().content != Content::kSchema; }

  // This runs even if the import is to skip ANALYZE, since the server will not. A table's first
  // batch follows this, so one that has rows has its bound.
  void BoundSamples() {
    std::vector<AnalyzeTarget> targets;
    for (const TableImport& table : selection_.tables) {
      if (table.stage == TableStage::kLoading && MayOutgrowAnalyze(link_, table) &&
          !table.checkpoint.CountsRows(link_.control())) {
        targets.push_back({table.load_name, table.size});
      }
    }
    if (targets.empty()) return;
    loaders_->CloseAll();  // Their memory is the analyzer's meanwhile.
    BoundAutoAnalyze(attempt_, link_, targets);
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
      ForEachTable([&](const TableImport& table) { return is_due(table) && !table.counted; },
                   [&](DumpLoader& loader, TableImport& table) {
                     const bool is_last_use =
                         ClosesTables(link_) && table.size.bytes <= kSmallToAnalyze;
                     is_last_use ? FinishAtOnce(loader, table)
                                 : CheckRowCount(attempt_, link_, loader, table);
                     CloseIfNew(link_, loader, table);
                   });
      return;
    }
    std::vector<const TableImport*> due;
    for (const TableImport& table : selection_.tables) {
      if (is_due(table)) due.push_back(&table);
    }
    const std::vector<std::string> differences =
        CompareRows(attempt_, link_, *loaders_, due, [](const Tracker::Advance&) {});
    if (!differences.empty())
      throw Error(Reason::kRowsDiffer, "{}; {}", ListSome(differences), kRowsDifferFix);
  }

  std::optional<Error> TryAnalyze() try {
    AnalyzeImported(attempt_, link_, loaders_->CloseAllButOneSession(), UnfinishedTables());
    return std::nullopt;
  } catch (const Error& error) {
    if (error.reason() != Reason::kAnalyzeFailed) throw;
    return error;
  }

  Attempt& attempt_;
  ServerLink& link_;
  Tracker& tracker_;
  const ImportOptions& options_;
  Renamer renamer_;
  Input input_;
  std::unique_ptr<CsvImport> csv_;  // It is null unless the input is a CSV file.
  CompleteDump dump_;
  std::optional<RunRecord> record_;
  ImportRun run_;
  ImportSelection selection_;
  std::optional<TableClaim> claim_;
  std::optional<Swap> swap_;
  std::vector<TableResult> extras_;
  std::optional<ObjectImports> objects_;
  std::optional<AccountImports> accounts_;
  std::optional<LoaderPool> loaders_;
  std::optional<LogReplay> replay_;
  bool only_replays_ = false;  // The dump is in, and the log is all that is left.
  bool already_done_ = false;
};

}  // namespace

std::unique_ptr<Job> MakeImportJob(Attempt& attempt, ServerLink& link) {
  Input input = OpenInput(attempt.location(), attempt.stop());
  RequireSpreadable(attempt.request(), input);
  if (!input.file.empty() && !input.file.ends_with(age::kSuffix))
    RefuseKeys(attempt.request().identities, input.location());
  if (!input.file.empty() && attempt.request().import.csv == CsvOptions{})
    return MakeScriptJob(attempt, link, std::move(input));
  if (input.file.empty()) RequireApplicable(attempt.request().import, kFolderInput);
  return std::make_unique<ImportJob>(attempt, link, std::move(input));
}

Summary SummarizeImport(const Attempt& attempt, const Input& input, bool already_done,
                        bool has_rows) {
  const Progress done = attempt.tracker().progress();
  const std::string what =
      fmt::format("{} with {} ({}) from {}", Count(done.tables_done, "table"),
                  Count(done.rows, "row"), FormatSize(done.bytes), input.location());
  constexpr std::array kHowVerified = {", without verifying them", ", and verified the row counts",
                                       ", and verified every value"};
  const auto verification = static_cast<size_t>(attempt.request().import.verify);
  if (!already_done) return {"Imported " + what + (has_rows ? kHowVerified.at(verification) : "")};
  return {fmt::format("The import is already done: {}. Nothing was changed", what), true};
}

void AddSentence(Summary& summary, const std::string& sentence) {
  if (!sentence.empty()) summary.message += ". " + sentence;
}

}  // namespace headroom
