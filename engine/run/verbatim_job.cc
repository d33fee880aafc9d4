#include "engine/run/verbatim_job.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "engine/base/locate.h"
#include "engine/load/checkpoint/run_record.h"
#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/target/statistics.h"
#include "engine/load/verbatim/verbatim_runner.h"
#include "engine/load/verbatim/verbatim_target.h"
#include "engine/run/script_job.h"
#include "engine/sizing/retry.h"
#include "engine/source/sqlfile/verbatim_script.h"
#include "engine/source/surveyor.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

// Returns the first option that would have to understand the file's statements, or "".
std::string_view FindRewritingOption(const JobRequest& request) {
  const ImportOptions& options = request.import;
  if (!request.tables.empty()) return "a filter";
  if (!options.rename.empty()) return "a rename";
  if (!options.collations.empty()) return "collations";
  if (options.content != Content::kAll) return "content";
  if (options.definers != Definers::kKeep) return "definers";
  if (options.if_duplicate != IfDuplicate::kFail) return "ifDuplicate";
  if (options.verify == Verification::kRows) return "verify Rows";
  return "";
}

class VerbatimJob final : public Job {
 public:
  VerbatimJob(Attempt& attempt, ServerLink& link, Input input, Script::Options reading,
              std::string why)
      : attempt_(attempt),
        link_(link),
        tracker_(attempt.tracker()),
        input_(std::move(input)),
        reading_(std::move(reading)),
        why_(std::move(why)) {}

  void Survey() override {
    const std::set<std::string> left_out = ReadThrough();
    if (const std::string_view option = FindRewritingOption(attempt_.request()); !option.empty())
      throw Error(Reason::kUnsupportedDump,
                  "{}. So the file can only run as written, without {}; remove that option", why_,
                  option);
    NameDefaultDatabase();
    record_.emplace(attempt_, link_, Checksum::Of(checksum_ + "as written"));
    target_.emplace(attempt_, link_, record_->run(), outline_.reach, why_);
    tracker_.Note(fmt::format("The file runs as written, on one session: {}.", why_));
    NoteLeftOut(tracker_, left_out);
    link_.planner().ChargeWorkers(2 * reading_.memory + decompressor_memory_ - kDecompressorCost);
    link_.planner().SizeFor(1, 0);
    link_.UseFewerThreads(1, LimitedBy::kConsistency, "the file runs as written: " + why_);
  }

  void Prepare() override {
    tracker_.SetTotals(0, input_.size.value_or(0));
    const TableStage stage = record_->IsOver() ? TableStage::kDone : target_->ReadStage();
    already_done_ = stage == TableStage::kDone;
    if (already_done_) return;
    if (stage <= TableStage::kLoading) target_->RequireFree();
    link_.AdoptPlan();
    loader_.emplace(attempt_, link_, *input_.folder,
                    Loader::Options{.decompressor_memory = decompressor_memory_, .time_zone = ""});
    if (outline_.widest > link_.plan().buffer_bytes)
      loader_->PlanWide(outline_.widest, fmt::format("the statement at line {} of {}",
                                                     outline_.widest_line, input_.file));
    if (!IsDryRun()) record_->Begin();
  }

  void RunUnits() override {
    if (already_done_ || IsDryRun()) return;
    tracker_.SetStage("Loading");
    WorkerPool pool = attempt_.NewPool(1);
    pool.Submit([&](int) {
      Locating({.file = input_.file},
               [&] { loader_->Retrying(input_.location(), [&] { LockAndLoad(0); }); });
    });
    link_.Run(pool, Work::kOther, [&] { ShowLife(); });
    loader_.reset();  // Its session has the file's settings.

    const std::vector<TableRecord> tables = target_->Tables();
    tracker_.SetTotals(std::ssize(tables),
                       input_.size.value_or(0) + std::ssize(tables) * kWorkPerTable / 2);
    tracker_.Add({.tables = std::ssize(tables)});
    std::vector<LoadedTable> loaded;
    loaded.reserve(tables.size());
    for (const TableRecord& table : tables) loaded.push_back({&table, nullptr});
    AnalyzeImported(attempt_, link_, nullptr, loaded);
    target_->Advance(TableStage::kDone);
  }

  Summary Finish() override {
    const std::string what = fmt::format(
        "{} of {} as written", Count(outline_.statements, "statement"), input_.location());
    if (IsDryRun() && !already_done_)
      return {"This was a dry run, and nothing was changed. The import would run " + what};
    if (!IsDryRun()) record_->Finish({});
    if (already_done_)
      return {fmt::format("The import is already done: it ran {}. Nothing was changed", what),
              true};
    return {fmt::format("Ran {}, which left {}", what,
                        Count(tracker_.progress().tables_done, "table"))};
  }

 private:
  bool IsDryRun() const { return attempt_.request().import.dry_run; }

  // Returns what the file's statements are passed over for.
  std::set<std::string> ReadThrough() {
    written_at_ = input_.folder->WrittenAt(input_.file);
    Surveyor surveyor(*input_.folder, attempt_.job_memory() - kJobBaseCost - 2 * reading_.memory,
                      attempt_.stop(), attempt_.request().identities);
    PackedReader& reader = surveyor.Open(input_.file);
    VerbatimScript script(reader, input_.file, surveyor.scratch(), reading_);
    outline_ =
        OutlineVerbatim(script, ListDatabases(link_.control()), reading_.memory, attempt_.stop());
    checksum_ = reader.checksum();
    decompressor_memory_ = std::max(surveyor.decompressor_memory(), kDecompressorCost);
    return script.left_out();
  }

  void NameDefaultDatabase() {
    std::set<std::string>& databases = outline_.reach.databases;
    const std::string& wanted = reading_.database;
    if (wanted.empty() && databases.empty()) {
      throw Error(Reason::kInvalidSpec,
                  "{} does not say which database it goes into; name it with defaultDatabase "
                  "(--default-database)",
                  input_.location());
    }
    if (!wanted.empty() && !outline_.needs_default_database && !databases.empty() &&
        !databases.contains(wanted)) {
      throw Error(Reason::kInvalidSpec,
                  "defaultDatabase (-D) does nothing, because the file names its own databases: "
                  "{}; remove it",
                  ListSome({databases.begin(), databases.end()}));
    }
    if (!wanted.empty()) databases.insert(wanted);
    // In another character set, the server would read them as other names than we do.
    for (const std::string& name : databases) {
      if (name == wanted || IsAscii(name)) continue;
      throw Error(Reason::kUnsupportedDump,
                  "{}. The file could run as written, but the name of one of its databases is not "
                  "ASCII; take out its USE, and name it with defaultDatabase (--default-database)",
                  why_);
    }
  }

  void ShowLife() {
    const auto now = std::chrono::steady_clock::now();
    if (!has_begun_ || now - shown_alive_ < std::chrono::seconds(3)) return;
    shown_alive_ = now;
    target_->Touch(link_.control());
  }

  void LockAndLoad(size_t locked) {
    const auto& checkpoints = target_->checkpoints();
    if (locked == checkpoints.size()) return Load();
    WithTableLock(attempt_, link_, *loader_, checkpoints[locked], [&] { LockAndLoad(locked + 1); });
  }

  void Load() {
    if (target_->ReadStage() > TableStage::kLoading) return;  // A rival was first.
    RequireUnchanged(written_at_ == input_.folder->WrittenAt(input_.file));
    target_->Begin();
    has_begun_ = true;
    VerbatimRun run;
    try {
      run = RunVerbatim(attempt_, link_, *loader_, input_.file, reading_);
      RequireUnchanged(run.checksum == checksum_);
    } catch (const Error& error) {
      if (OutcomeOf(error.reason()) == Outcome::kFailed) UndoAfterFailure();
      throw;
    }
    target_->Advance(TableStage::kAnalyzing);
    if (run.warnings == 0) return;
    tracker_.Note(fmt::format(
        "The server gave {}, as it would to the mysql client. The first is for line {}.",
        Count(run.warnings, "warning"), run.first_warned_line));
  }

  void UndoAfterFailure() {
    try {
      loader_->connection().Execute("ROLLBACK");
      loader_->connection().Execute("UNLOCK TABLES");
      tracker_.Note(
          target_->Undo()
              ? "What the file had made was removed again."
              : "The databases keep what the file does not name, or another import has made.");
    } catch (const Error& error) {
      tracker_.Note(
          fmt::format("What the file has made stays until its next import: {}.", error.what()));
    }
  }

  void RequireUnchanged(bool is_unchanged) const {
    if (is_unchanged) return;
    throw Error(Reason::kStorageFailed,
                "{} was written to while it was imported; import a copy that stays as it is",
                input_.location());
  }

  Attempt& attempt_;
  ServerLink& link_;
  Tracker& tracker_;
  Input input_;
  Script::Options reading_;
  std::string why_;
  VerbatimOutline outline_;
  // This and the checksum are of the file as it was checked.
  std::optional<std::time_t> written_at_;
  std::string checksum_;
  Bytes decompressor_memory_ = 0;
  std::optional<RunRecord> record_;
  std::optional<VerbatimTarget> target_;
  std::optional<Loader> loader_;
  std::atomic<bool> has_begun_ = false;
  std::chrono::steady_clock::time_point shown_alive_;
  bool already_done_ = false;
};

}  // namespace

std::unique_ptr<Job> MakeVerbatimJob(Attempt& attempt, ServerLink& link, Input input,
                                     Script::Options reading, std::string why) {
  return std::make_unique<VerbatimJob>(attempt, link, std::move(input), std::move(reading),
                                       std::move(why));
}

}  // namespace headroom
