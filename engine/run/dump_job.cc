#include "engine/run/dump_job.h"

#include "engine/base/clock.h"
#include "engine/dumpfile/layout.h"
#include "engine/dumpfile/replacement.h"
#include "engine/extract/copies/copy_plan.h"
#include "engine/extract/omissions/hidden_parts.h"
#include "engine/extract/snapshot/snapshot.h"
#include "engine/extract/snapshot/snapshot_hold.h"
#include "engine/extract/snapshot/stray_statements.h"
#include "engine/extract/spread/folder.h"
#include "engine/extract/spread/prepare.h"
#include "engine/extract/writer/folder_claim.h"
#include "engine/extract/writer/object_dumps.h"
#include "engine/extract/writer/table_dumps.h"
#include "engine/sizing/quantity.h"
#include "engine/source/complete_dump.h"
#include "engine/sql/catalog/history.h"

namespace headroom {
namespace {

SnapshotPosition PositionOf(const Manifest& manifest) {
  const BinlogPosition binlog = manifest.binlog.value_or(BinlogPosition());
  return {std::string(NameOf(manifest.consistency)), binlog.file, binlog.position, binlog.gtid_set,
          manifest.timestamp};
}

DumpedTable EntryFor(const Table& table, Consistency method, std::string where) {
  DumpedTable entry{.name = table.name,
                    .consistent = table.transactional && method != Consistency::kNone,
                    .where = std::move(where),
                    .with_history = table.with_history};
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    const std::string& charset = column.converted ? table.masks[i].charset : column.charset;
    if (column.kind == ValueKind::kText && !charset.starts_with("utf8"))
      entry.charsets[column.name] = charset;
  }
  return entry;
}

class DumpJob final : public Job {
 public:
  DumpJob(Attempt& attempt, ServerLink& link)
      : attempt_(attempt), link_(link), tracker_(attempt.tracker()) {}

  void Survey() override {
    const JobRequest& request = attempt_.request();
    if (!request.location.empty()) folder_.emplace(attempt_);
    RequireSpreadable(attempt_, link_);
    const std::optional<JournalHead> unfinished = FindUnfinishedAttempt();
    if (IsFinishStep() && !unfinished) RequireComplete();
    shards_are_done_ = unfinished && HasEveryResult(storage());
    if (shards_are_done_) return;
    locks_ = MakeTableLocks(attempt_, link_);
    link_.MeasureSurvey([&] {
      ReadCatalog(unfinished ? unfinished->timestamp : "");
      SelectRows();
      SizeForTables(attempt_, link_, catalog_.tables);
    });
    // This makes a refusal come before an earlier dump is cleared.
    if (request.dump.users) ListAccounts(*link_.ConnectAside(attempt_.stop()));
  }

  void Prepare() override {
    const JobRequest& request = attempt_.request();
    if (!IsFinishStep()) RunProbes(attempt_, link_, copy_.probes);
    owner_ = OwnerFor(request);
    owner_.server = ServerMarkOf(link_, catalog_.tables);
    const Claim claim = folder_->ClaimHome(owner_)
                            ? Claim::kAlreadyDone
                            : ClaimFolder(storage(), owner_, attempt_.retry_state().restart,
                                          tracker_, attempt_.stop());
    already_done_ = claim == Claim::kAlreadyDone;
    if (already_done_) return;
    StopShards(attempt_, *folder_);
    if (shards_are_done_) return Assemble();
    KeepSnapshot(attempt_, link_, timestamp_, catalog_.tables);
    // What an earlier attempt left stays until this one is sure to start.
    snapshot_ = OpenSnapshot(attempt_, link_, catalog_.tables, timestamp_, locks_.get(), [&] {
      List();
      HoldAndDescribe();
      AddHiddenParts(attempt_, link_, catalog_.tables, omissions_);
      SelectRows();
    });
    if (locks_) {
      if (snapshot_.method != Consistency::kNone)
        RequireNoNewTables(attempt_, link_, catalog_.tables, gaps_.left_out);
      strays_.Remember(snapshot_);
    }
    manifest_ = {.started_at = UtcNow(),
                 .server_version = link_.server().version(),
                 .dialect = std::string(link_.dialect().name()),
                 .format = request.dump.format,
                 .compression = request.dump.compression,
                 .consistency = snapshot_.method,
                 .content = request.dump.content,
                 .binlog = snapshot_.binlog,
                 .timestamp = timestamp_,
                 .filter = request.tables,
                 .omit = request.dump.omit,
                 .masked = request.dump.IsMasked()};
    for (const age::Recipient& recipient : request.Recipients())
      manifest_.recipients.push_back(recipient.Text());
    manifest_.tables.reserve(catalog_.tables.size());
    for (size_t i = 0; i < catalog_.tables.size(); ++i)
      manifest_.tables.push_back(
          EntryFor(catalog_.tables[i], snapshot_.method, copy_.shown_conditions[i]));
    copy_ = {};
    if (manifest_.HasHistory()) manifest_.end_of_time = ReadEndOfTime(link_.control());
    journal_.emplace(storage(), request.Encrypts());
    if (!TryResume()) StartAnew(claim);
    WriteDatabasesAndObjects();
    RecordOmissions();
  }

  void RunUnits() override {
    if (already_done_ || shards_are_done_) return;
    if (attempt_.IsPrepare()) {
      AssignShares(attempt_, link_, storage(), *journal_, {manifest_.started_at, timestamp_},
                   std::move(snapshot_), catalog_.tables, manifest_.tables, std::move(progress_));
      return;
    }
    tracker_.SetStage(IsFinishStep() ? "Finishing" : "Dumping");
    const std::shared_ptr<FrozenTables> frozen = snapshot_.frozen;
    DumpTables(attempt_, link_, storage(), *journal_, std::move(snapshot_),
               {catalog_.tables, manifest_.tables, std::move(progress_)});
    if (frozen) {
      for (const size_t table : frozen->Release()) manifest_.tables[table].consistent = true;
    }
    OmitInconsistent();
  }

  Summary Finish() override {
    if (already_done_) return SummarizeEarlierDump();
    if (!omissions_.accepted().empty())
      tracker_.Note(fmt::format("As omit allows, the dump lacks {}.",
                                DescribeOmissions(omissions_.accepted())));
    if (attempt_.IsPrepare() && !shards_are_done_) {
      // With no snapshot, the finish step must see for itself that no table was altered.
      if (!timestamp_.empty()) WriteDraft(storage(), manifest_, link_.planner().shard_plan().pods);
      CountAsEarlier(manifest_, /*is_whole=*/false);
      return Prepared(attempt_, link_, Count(std::ssize(catalog_.tables), "table"));
    }
    tracker_.SetStage("Finishing");
    locks_.reset();
    manifest_.finished_at = UtcNow();
    WriteWholeFile(storage(), kMetadataFile, MetadataText(manifest_));
    // The manifest says that every file is there, so they must be durable before it is.
    storage().Sync();
    const auto sink = storage().Create(kManifestFile);
    WriteManifest(manifest_, *sink);
    is_debris_ = false;
    sink->Finish();
    storage().Sync();
    RemoveWorkFiles();
    folder_->Publish();
    const Progress done = tracker_.progress();
    return Summarize(
        manifest_,
        fmt::format("Dumped {} with {} ({}) to {}{}{}{}", Count(done.tables_done, "table"),
                    Count(done.rows, "row"), FormatSize(done.bytes), folder_->shown(),
                    manifest_.masked ? ", masked" : "",
                    manifest_.IsEncrypted() ? ", encrypted" : "",
                    timestamp_.empty() ? "" : ", as of the timestamp " + timestamp_));
  }

  // Files that nothing can resume from would only take the next dump's space.
  void Abandon(const Error& cause) override {
    if (cause.reason() != Reason::kServerLost) strays_.Kill(link_.server());
    if (!is_debris_ || cause.reason() == Reason::kInterrupted ||
        cause.reason() == Reason::kStorageUnreachable)
      return;
    try {
      // The attempt's own storage has been stopped with its workers.
      const auto files = OpenStorage(folder_->location());
      journal_.reset();
      folder_.reset();
      if (files->TryLock() && !files->WrittenAt(kManifestFile)) RemoveDumpFiles(*files);
    } catch (const Error& error) {
      tracker_.Note(fmt::format("The unfinished dump's files are left: {}.", error.what()));
    }
  }

 private:
  Storage& storage() const { return folder_.value().files(); }
  Connection& catalog() { return locks_ ? locks_->first() : link_.control(); }
  bool IsFinishStep() const { return attempt_.request().step == SpreadStep::kFinish; }

  // Any manifest passes here, since ClaimFolder() checks whose dump it is.
  void RequireComplete() const {
    if (storage().WrittenAt(kManifestFile)) return;
    throw Error(Reason::kInvalidSpec,
                "{} holds no unfinished dump of this run; run the prepare step first, and give "
                "every step the same address and options",
                storage().location());
  }

  void Assemble() {
    manifest_ = AssembleManifest(storage(), attempt_.job_memory());
    timestamp_ = manifest_.timestamp;
    RemoveUnfinished(storage(), manifest_);
    CountAsEarlier(manifest_, /*is_whole=*/true);
  }

  // The dump is whole by now, and some buckets allow no deleting.
  void RemoveWorkFiles() {
    try {
      if (CanResume()) storage().Remove(kJournalFile);
      if (shards_are_done_) RemoveSpreadFiles(storage());
    } catch (const Error& error) {
      if (error.reason() != Reason::kStorageFailed) throw;
      tracker_.Note(fmt::format("The dump's hidden work files stay: {}.", error.what()));
    }
  }

  void OmitInconsistent() {
    const bool takes_no_lock = attempt_.request().dump.consistency == Consistency::kSnapshot;
    for (const DumpedTable& table : manifest_.tables) {
      if (table.consistent || manifest_.consistency == Consistency::kNone) continue;
      omissions_.Add(Omit::kConsistency,
                     {kOmittedConsistency, table.name.Display(),
                      "it has no transactions, and could not be read under a lock within "
                      "maxBlockTime, so its rows may be later than the snapshot"},
                     takes_no_lock ? "convert it to InnoDB, or use consistency auto"
                                   : "convert it to InnoDB, or grant the account LOCK TABLES and "
                                     "raise maxBlockTime (--max-block-time)");
    }
    RecordOmissions();
  }

  void RecordOmissions() {
    manifest_.omissions = omissions_.unaccepted();
    // No later attempt is to resume a dump that is refused here.
    const bool was_debris = std::exchange(is_debris_, true);
    folder_.value().RequireNoWorse(manifest_);
    is_debris_ = was_debris;
  }

  Summary Summarize(const Manifest& manifest, std::string message) {
    for (const Omission& omission : manifest.omissions) tracker_.Omit(omission);
    if (manifest.IsPartial())
      message += ". It restores, but lacks " + DescribeOmissions(manifest.omissions);
    return {.message = std::move(message),
            .already_done = already_done_,
            .snapshot = PositionOf(manifest),
            .partial = manifest.IsPartial(),
            .stored_bytes = StoredBytes(manifest)};
  }

  void CountAsEarlier(const Manifest& manifest, bool is_whole) {
    tracker_.SetTotals(std::ssize(manifest.tables), 0);
    for (const DumpedTable& table : manifest.tables) {
      tracker_.AddEarlier(
          {.tables = is_whole ? 1 : 0, .rows = table.Rows(), .bytes = table.DataBytes()});
    }
  }

  void ReadCatalog(const std::string& unfinished_timestamp) {
    if (TryReadCatalog(unfinished_timestamp) || TryReadCatalog("")) return;
    throw Error(
        attempt_.request().dump.snapshot.empty() ? Reason::kSourceChanged : Reason::kInvalidSpec,
        "tables were changed after the timestamp {}, and a server with no GC safe point "
        "cannot list them as they were; dump as of a later time",
        timestamp_);
  }

  // The timestamp and the locks come before what they are to hold still.
  bool TryReadCatalog(const std::string& unfinished_timestamp) {
    timestamp_ = ChooseTimestamp(attempt_, link_, unfinished_timestamp);
    List();
    link_.planner().SizeFor(std::ssize(catalog_.tables), 0);
    HoldAndDescribe();
    // What follows opens tables, and must know whether the server has room for them.
    link_.planner().SizeFor(std::ssize(catalog_.tables), 0, ShapesOf(catalog_.tables));
    AddHiddenParts(attempt_, link_, catalog_.tables, omissions_);
    return CatalogIsOf(link_, timestamp_, TableFilter(attempt_.request().tables));
  }

  void List() {
    catalog_ = ListTables(catalog(), link_.dialect(), TableFilter(attempt_.request().tables));
    omissions_ = Omissions(attempt_.request().dump);
    gaps_ = LimitToReach(attempt_, link_, catalog_, omissions_);
  }

  void HoldAndDescribe() {
    if (locks_) locks_->HoldDefinitions(catalog_.tables);
    DescribeTables(catalog(), link_.dialect(), catalog_.tables);
    if (link_.planner().costs().table_caches)
      ShapeTables(catalog(), link_.dialect(), catalog_.tables);
  }

  void SelectRows() {
    const DumpOptions& options = attempt_.request().dump;
    copy_ = PlanCopy(options, catalog(), link_.traits(), timestamp_, catalog_.tables);
    // Without transactions, only one statement sees a table at one moment.
    for (Table& table : catalog_.tables) {
      if (!table.transactional && options.consistency != Consistency::kNone) table.ForgetKey();
    }
  }

  std::optional<JournalHead> FindUnfinishedAttempt() const {
    if (!folder_ || attempt_.retry_state().restart) return std::nullopt;
    return FindUnfinished(storage(), OwnerFor(attempt_.request()));
  }

  bool CanResume() const {
    return !timestamp_.empty() || manifest_.consistency == Consistency::kNone;
  }

  // The journal is read again, since the folder was not locked the first time.
  bool TryResume() {
    const std::optional<JournalHead> unfinished = FindUnfinishedAttempt();
    if (!CanResume() || !unfinished || unfinished->timestamp != timestamp_) return false;
    manifest_.started_at = unfinished->started_at;
    FoldShards(storage());
    progress_ = journal_->Resume(catalog_.tables, manifest_.tables);
    RemoveUnfinished(storage(), manifest_);
    if (IsFinishStep()) return true;
    int64_t files = 0;
    for (const DumpedTable& table : manifest_.tables) files += std::ssize(table.files);
    tracker_.Note(fmt::format("The dump goes on from an earlier attempt, and keeps its {}.",
                              Count(files, "finished data file")));
    return true;
  }

  void StartAnew(Claim claim) {
    if (IsFinishStep()) {
      throw Error(Reason::kSnapshotGone,
                  "the shards have left work, and its snapshot is gone; start again with the "
                  "prepare step");
    }
    const bool snapshot_is_gone = FindUnfinishedAttempt().has_value();
    ClearFolder(storage(), owner_);
    is_debris_ = !CanResume();
    if (CanResume()) journal_->Start({manifest_.started_at, timestamp_});
    progress_.resize(catalog_.tables.size());
    // With no journal, only the wish to restart leads a later attempt to the replacement.
    if (std::exchange(attempt_.retry_state().restart, folder_->replaces() && !CanResume()) ||
        claim != Claim::kStartOver)
      return;
    if (!CanResume()) {
      tracker_.Note(
          "The dump starts over, because the snapshot of the unfinished one ended with its "
          "sessions.");
    } else if (snapshot_is_gone) {
      tracker_.Note(
          "The dump starts over, because the snapshot of the unfinished one is gone. "
          "A longer tidb_gc_life_time keeps one through a longer break.");
    } else {
      tracker_.Note(
          "The dump starts over, because the unfinished one had other options or no journal.");
    }
  }

  void WriteDatabasesAndObjects() {
    PackedWriter writer(storage(), manifest_.compression, attempt_.budget(),
                        attempt_.request().Recipients());
    for (const std::string& database : catalog_.databases) {
      const std::string create =
          link_.control().FirstRow("SHOW CREATE DATABASE " + QuoteName(database)).at(1);
      writer.Open(DatabaseFileName(database, manifest_.content));
      manifest_.databases.push_back({database, writer.Finish(SchemaFileText(create))});
    }
    TableLocks* holder = snapshot_.holder ? locks_.get() : nullptr;
    DumpObjects(attempt_, link_, writer, {storage(), catalog_, gaps_, omissions_, holder},
                manifest_);
    if (attempt_.request().dump.users) manifest_.accounts = DumpAccounts(attempt_, link_, writer);
  }

  Summary SummarizeEarlierDump() {
    catalog_ = {};
    const CompleteDump dump(storage(), attempt_.job_memory(), attempt_.stop());
    CountAsEarlier(dump.manifest(), /*is_whole=*/true);
    return Summarize(dump.manifest(),
                     fmt::format("The dump is already done: {} holds this run's, finished at {}",
                                 folder_->shown(), dump.manifest().finished_at));
  }

  Attempt& attempt_;
  ServerLink& link_;
  Tracker& tracker_;
  Catalog catalog_;
  CopyPlan copy_;
  std::unique_ptr<TableLocks> locks_;
  Gaps gaps_;
  Omissions omissions_{attempt_.request().dump};
  std::optional<DumpFolder> folder_;  // A plan has none.
  Owner owner_;
  bool is_debris_ = false;  // The files are of no use unless this attempt finishes.
  bool already_done_ = false;
  bool shards_are_done_ = false;
  std::string timestamp_;
  Snapshot snapshot_;
  Manifest manifest_;
  std::optional<Journal> journal_;
  std::vector<TableProgress> progress_;
  StrayStatements strays_;
};

}  // namespace

std::unique_ptr<Job> MakeDumpJob(Attempt& attempt, ServerLink& link) {
  return std::make_unique<DumpJob>(attempt, link);
}

}  // namespace headroom
