#include "engine/run/dump_job.h"

#include "engine/base/clock.h"
#include "engine/dumpfile/layout.h"
#include "engine/extract/chunks/row_rules.h"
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

namespace headroom {
namespace {

SnapshotPosition PositionOf(const Manifest& manifest) {
  const BinlogPosition binlog = manifest.binlog.value_or(BinlogPosition());
  return {std::string(NameOf(manifest.consistency)), binlog.file, binlog.position, binlog.gtid_set,
          manifest.timestamp};
}

DumpedTable EntryFor(const Table& table, Consistency method) {
  DumpedTable entry{.name = table.name,
                    .consistent = table.transactional && method != Consistency::kNone,
                    .where = table.where};
  for (const Column& column : table.columns) {
    if (column.kind == ValueKind::kText && !column.charset.starts_with("utf8")) {
      entry.charsets[column.name] = column.charset;
    }
  }
  return entry;
}

class DumpJob final : public Job {
 public:
  DumpJob(Attempt& attempt, ServerLink& link)
      : attempt_(attempt), link_(link), tracker_(attempt.tracker()) {}

  void Survey() override {
    const JobRequest& request = attempt_.request();
    if (!request.location.empty()) storage_ = OpenStorage(request.location, attempt_.stop());
    RequireSpreadable(attempt_, link_);
    const std::optional<JournalHead> unfinished = FindUnfinishedAttempt();
    if (IsFinishStep() && !unfinished) RequireComplete();
    shards_are_done_ = unfinished && HasEveryResult(*storage_);
    if (shards_are_done_) return;
    locks_ = MakeTableLocks(attempt_, link_);
    if (!TryReadCatalog(unfinished ? unfinished->timestamp : "") && !TryReadCatalog("")) {
      throw Error(request.dump.snapshot.empty() ? Reason::kSourceChanged : Reason::kInvalidSpec,
                  "tables were changed after the timestamp {}, and a server with no GC safe point "
                  "cannot list them as they were; dump as of a later time",
                  timestamp_);
    }
    SelectContent();
    // This makes a refusal come before an earlier dump is cleared.
    if (request.dump.users) ListAccounts(*link_.ConnectAside(attempt_.stop()));
    SizeForTables(attempt_, link_, catalog_.tables);
  }

  void Prepare() override {
    const JobRequest& request = attempt_.request();
    const Claim claim = ClaimFolder(*storage_, OwnerFor(request), attempt_.retry_state().restart,
                                    tracker_, attempt_.stop());
    already_done_ = claim == Claim::kAlreadyDone;
    if (already_done_) return;
    StopShards(attempt_, *storage_);
    if (shards_are_done_) return Assemble();
    KeepSnapshot(attempt_, link_, timestamp_, catalog_.tables);
    // An earlier dump stays until this one is sure to start.
    snapshot_ = OpenSnapshot(attempt_, link_, catalog_.tables, timestamp_, locks_.get(), [&] {
      catalog_ = ListTables(catalog(), link_.dialect(), TableFilter(request.tables));
      HoldAndDescribe();
      SelectContent();
    });
    if (locks_) {
      if (snapshot_.method != Consistency::kNone)
        RequireNoNewTables(attempt_, link_, catalog_.tables);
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
                 .filter = request.tables};
    manifest_.tables.reserve(catalog_.tables.size());
    for (const Table& table : catalog_.tables)
      manifest_.tables.push_back(EntryFor(table, snapshot_.method));
    journal_.emplace(*storage_);
    if (!TryResume()) StartAnew(claim);
    NoteWhatIsLeftOut();
    WriteDatabasesAndObjects();
    manifest_.omissions = tracker_.omissions();
  }

  void RunUnits() override {
    if (already_done_ || shards_are_done_) return;
    if (attempt_.IsPrepare()) {
      AssignShares(attempt_, link_, *storage_, *journal_, {manifest_.started_at, timestamp_},
                   std::move(snapshot_), catalog_.tables, manifest_.tables, std::move(progress_));
      return;
    }
    tracker_.SetStage(IsFinishStep() ? "Finishing" : "Dumping");
    DumpTables(attempt_, link_, *storage_, *journal_, std::move(snapshot_),
               {catalog_.tables, manifest_.tables, std::move(progress_)});
  }

  Summary Finish() override {
    if (already_done_) return SummarizeEarlierDump();
    if (attempt_.IsPrepare() && !shards_are_done_) {
      // With no snapshot, the finish step must see for itself that no table was altered.
      if (!timestamp_.empty()) WriteDraft(*storage_, manifest_, link_.planner().shard_plan().pods);
      CountAsEarlier(manifest_, /*is_whole=*/false);
      return Prepared(attempt_, link_, Count(std::ssize(catalog_.tables), "table"));
    }
    tracker_.SetStage("Finishing");
    locks_.reset();
    manifest_.finished_at = UtcNow();
    WriteWholeFile(*storage_, kMetadataFile, MetadataText(manifest_));
    // The manifest says that every file is there, so they must be durable before it is.
    storage_->Sync();
    const auto sink = storage_->Create(kManifestFile);
    WriteManifest(manifest_, *sink);
    sink->Finish();
    storage_->Sync();
    storage_->Remove(kJournalFile);
    if (shards_are_done_) RemoveSpreadFiles(*storage_);
    ReportOmissions(manifest_);
    const Progress done = tracker_.progress();
    return {fmt::format("Dumped {} with {} ({}) to {}{}", Count(done.tables_done, "table"),
                        Count(done.rows, "row"), FormatSize(done.bytes), storage_->location(),
                        timestamp_.empty() ? "" : ", as of the timestamp " + timestamp_),
            false, PositionOf(manifest_)};
  }

  void Abandon() override { strays_.Kill(link_.server()); }

 private:
  Connection& catalog() { return locks_ ? locks_->first() : link_.control(); }
  bool IsFinishStep() const { return attempt_.request().step == SpreadStep::kFinish; }

  // Any manifest passes here, since ClaimFolder() checks whose dump it is.
  void RequireComplete() const {
    if (storage_->WrittenAt(kManifestFile)) return;
    throw Error(Reason::kInvalidSpec,
                "{} holds no unfinished dump of this run; run the prepare step first, and give "
                "every step the same address and options",
                storage_->location());
  }

  void Assemble() {
    manifest_ = AssembleManifest(*storage_, attempt_.job_memory());
    timestamp_ = manifest_.timestamp;
    RemoveUnfinished(*storage_, manifest_);
    CountAsEarlier(manifest_, /*is_whole=*/true);
  }

  void ReportOmissions(const Manifest& manifest) {
    for (Omission& omission : OmissionsOf(manifest)) tracker_.Omit(std::move(omission));
  }

  void CountAsEarlier(const Manifest& manifest, bool is_whole) {
    tracker_.SetTotals(std::ssize(manifest.tables), 0);
    for (const DumpedTable& table : manifest.tables) {
      tracker_.AddEarlier(
          {.tables = is_whole ? 1 : 0, .rows = table.Rows(), .bytes = table.DataBytes()});
    }
  }

  // The timestamp and the locks come before what they are to hold still.
  bool TryReadCatalog(const std::string& unfinished_timestamp) {
    timestamp_ = ChooseTimestamp(attempt_, link_, unfinished_timestamp);
    const TableFilter filter(attempt_.request().tables);
    catalog_ = ListTables(catalog(), link_.dialect(), filter);
    link_.planner().SizeFor(std::ssize(catalog_.tables), 0);
    HoldAndDescribe();
    return CatalogIsOf(link_, timestamp_, filter);
  }

  void HoldAndDescribe() {
    if (locks_) locks_->HoldDefinitions(catalog_.tables);
    DescribeTables(catalog(), link_.dialect(), catalog_.tables);
    if (link_.planner().costs().table_caches)
      ShapeTables(catalog(), link_.dialect(), catalog_.tables);
  }

  void SelectContent() {
    const DumpOptions& options = attempt_.request().dump;
    RowRules(options.where).Apply(catalog_.tables);
    TryConditions(catalog(), catalog_.tables);
    if (options.content == Content::kData) {
      std::erase_if(catalog_.objects, [](const Object& object) { return !HoldsData(object.kind); });
    }
  }

  std::optional<JournalHead> FindUnfinishedAttempt() const {
    if (!storage_ || attempt_.retry_state().restart) return std::nullopt;
    return FindUnfinished(*storage_, OwnerFor(attempt_.request()));
  }

  bool CanResume() const { return !timestamp_.empty() || snapshot_.method == Consistency::kNone; }

  // The journal is read again, since the folder was not locked the first time.
  bool TryResume() {
    const std::optional<JournalHead> unfinished = FindUnfinishedAttempt();
    if (!CanResume() || !unfinished || unfinished->timestamp != timestamp_) return false;
    manifest_.started_at = unfinished->started_at;
    FoldShards(*storage_);
    progress_ = journal_->Resume(catalog_.tables, manifest_.tables);
    RemoveUnfinished(*storage_, manifest_);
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
    ClearFolder(*storage_, OwnerFor(attempt_.request()));
    if (CanResume()) journal_->Start({manifest_.started_at, timestamp_});
    progress_.resize(catalog_.tables.size());
    if (std::exchange(attempt_.retry_state().restart, false) || claim != Claim::kStartOver) return;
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

  void NoteWhatIsLeftOut() {
    std::vector<std::string> outside;
    std::vector<std::string> versioned;
    for (const Table& table : catalog_.tables) {
      if (!table.transactional && snapshot_.method != Consistency::kNone)
        outside.push_back(table.name.Display());
      if (table.keeps_history) versioned.push_back(table.name.Display());
    }
    for (const std::string& name : catalog_.proxy_tables)
      tracker_.Omit({kOmittedTable, name, "it only stands for other tables"});
    for (const std::string& name : versioned)
      tracker_.Omit({kOmittedHistory, name, "the dump holds only its current rows"});
    const auto note = [&](std::string_view text, const std::vector<std::string>& items) {
      if (!items.empty()) tracker_.Note(fmt::format("{}: {}.", text, ListSome(items)));
    };
    note("Tables that only stand for others, such as MERGE and FEDERATED ones, are left out",
         catalog_.proxy_tables);
    note("Of system-versioned tables, the dump holds the current rows and no history", versioned);
    note("These tables have no transactions, so their rows may be later than the snapshot",
         outside);
  }

  void WriteDatabasesAndObjects() {
    PackedWriter writer(*storage_, manifest_.compression, attempt_.budget());
    for (const std::string& database : catalog_.databases) {
      const std::string create =
          link_.control().FirstRow("SHOW CREATE DATABASE " + QuoteName(database)).at(1);
      writer.Open(DatabaseFileName(database, manifest_.content));
      manifest_.databases.push_back({database, writer.Finish(SchemaFileText(create))});
    }
    manifest_.objects = DumpObjects(attempt_, link_, writer, catalog_,
                                    snapshot_.holder ? &snapshot_.holder->connection() : nullptr);
    if (attempt_.request().dump.users) manifest_.accounts = DumpAccounts(attempt_, link_, writer);
  }

  Summary SummarizeEarlierDump() {
    catalog_ = {};
    const CompleteDump dump(*storage_, attempt_.job_memory(), attempt_.stop());
    CountAsEarlier(dump.manifest(), /*is_whole=*/true);
    ReportOmissions(dump.manifest());
    return {fmt::format("The dump is already done: {} holds this run's, finished at {}",
                        storage_->location(), dump.manifest().finished_at),
            true, PositionOf(dump.manifest())};
  }

  Attempt& attempt_;
  ServerLink& link_;
  Tracker& tracker_;
  Catalog catalog_;
  std::unique_ptr<TableLocks> locks_;
  std::unique_ptr<Storage> storage_;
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
