#include "engine/dump/dump_job.h"

#include <fmt/chrono.h>

#include "engine/dump/folder_claim.h"
#include "engine/dump/snapshot.h"
#include "engine/dump/table_dumps.h"
#include "engine/format/complete_dump.h"
#include "engine/format/layout.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

std::string UtcNow() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

Owner OwnerFor(const JobRequest& request) {
  const DumpOptions& options = request.dump;
  return {request.identity,
          Checksum::Of(fmt::format("{} {} {} {} {}", request.endpoint.Address(),
                                   NameOf(options.format), NameOf(options.compression),
                                   NameOf(options.consistency), QuoteNames(request.tables)))};
}

DumpedTable EntryFor(const Table& table, Consistency method) {
  DumpedTable entry{.name = table.name,
                    .consistent = table.transactional && method != Consistency::kNone};
  for (const Column& column : table.columns) {
    if (column.kind == ValueKind::kText && !column.charset.starts_with("utf8")) {
      entry.charsets[column.name] = column.charset;
    }
  }
  return entry;
}

class DumpJob final : public Job {
 public:
  explicit DumpJob(JobContext& context) : context_(context), tracker_(context.tracker()) {}

  void Survey() override {
    catalog_ = ListTables(context_.control(), TableFilter(context_.request().tables));
    context_.SizeFor(std::ssize(catalog_.tables), 0);
    // Before the columns are read, so that they are the columns of the snapshot.
    lock_holders_ = HoldDefinitions(context_, catalog_.tables);
    DescribeTables(context_.control(), context_.dialect(), catalog_.tables);
    // A file's entry in the manifest takes about as much memory as three columns do.
    int64_t files = 0;
    for (const Table& table : catalog_.tables)
      files += table.estimated_bytes / BatchBytes(JobKind::kDump, kMinBuffer);
    context_.SizeFor(std::ssize(catalog_.tables), catalog_.CountColumns() + 3 * files);
  }

  void Prepare() override {
    JobRequest& request = context_.request();
    storage_ = OpenStorage(request.location);
    const Claim claim =
        ClaimFolder(*storage_, OwnerFor(request), request.restart, tracker_, context_.stop());
    already_done_ = claim == Claim::kAlreadyDone;
    if (already_done_) return;
    // An earlier dump stays until this one is sure to start.
    snapshot_ = OpenSnapshot(context_, catalog_.tables);
    ClearFolder(*storage_, OwnerFor(request));
    if (!std::exchange(request.restart, false) && claim == Claim::kStartOver) {
      tracker_.Note(
          "The dump starts over, because the snapshot of the unfinished one ended with its "
          "sessions.");
    }

    manifest_ = {.started_at = UtcNow(),
                 .server_version = context_.server().version(),
                 .format = request.dump.format,
                 .compression = request.dump.compression,
                 .consistency = snapshot_.method,
                 .binlog = snapshot_.binlog};
    manifest_.tables.reserve(catalog_.tables.size());
    for (const Table& table : catalog_.tables)
      manifest_.tables.push_back(EntryFor(table, snapshot_.method));
    NoteWhatIsLeftOut();
    WriteDatabases();
  }

  void RunUnits() override {
    if (already_done_) return;
    tracker_.SetStage("Dumping");
    DumpTables(context_, *storage_, std::move(snapshot_.sessions), catalog_.tables,
               manifest_.tables);
  }

  Summary Finish() override {
    if (already_done_) return SummarizeEarlierDump();
    tracker_.SetStage("Finishing");
    // Fails if the definitions were not held to the end.
    context_.control().Execute("COMMIT");
    for (const auto& holder : lock_holders_) holder->Execute("COMMIT");
    manifest_.finished_at = UtcNow();
    WriteWholeFile(*storage_, kMetadataFile, MetadataText(manifest_));
    // The manifest says that every file is there, so they must be durable before it is.
    storage_->Sync();
    const auto sink = storage_->Create(kManifestFile);
    WriteManifest(manifest_, *sink);
    sink->Finish();
    storage_->Sync();
    const Progress done = tracker_.progress();
    return {fmt::format("Dumped {} with {} ({}) to {}", Count(done.tables_done, "table"),
                        Count(done.rows, "row"), FormatSize(done.bytes), storage_->location())};
  }

 private:
  void NoteWhatIsLeftOut() {
    std::vector<std::string> outside;
    std::vector<std::string> versioned;
    for (const Table& table : catalog_.tables) {
      if (!table.transactional && snapshot_.method != Consistency::kNone)
        outside.push_back(table.name.Display());
      if (table.keeps_history) versioned.push_back(table.name.Display());
    }
    const auto note = [&](std::string_view text, const std::vector<std::string>& items) {
      if (!items.empty()) tracker_.Note(fmt::format("{}: {}.", text, ListSome(items)));
    };
    note("A dump holds databases and tables only. Left out",
         CountOtherObjects(context_.control(), catalog_.databases));
    note("Tables that only stand for others, such as MERGE and FEDERATED ones, are left out",
         catalog_.borrowers);
    note("Of system-versioned tables, the dump holds the current rows and no history", versioned);
    note("These tables have no transactions, so their rows may be later than the snapshot",
         outside);
  }

  void WriteDatabases() {
    PackedWriter writer(*storage_, manifest_.compression, context_.budget());
    for (const std::string& database : catalog_.databases) {
      const std::string create =
          context_.control().FirstRow("SHOW CREATE DATABASE " + QuoteName(database)).at(1);
      writer.Open(DatabaseFileName(database));
      manifest_.databases.push_back({database, writer.Finish(SchemaFileText(create))});
    }
  }

  Summary SummarizeEarlierDump() {
    catalog_ = {};
    const CompleteDump dump(*storage_, context_.job_memory());
    tracker_.SetTotals(std::ssize(dump.manifest().tables), 0);
    for (const DumpedTable& table : dump.manifest().tables) {
      tracker_.AddEarlier({.tables = 1, .rows = table.Rows(), .bytes = table.DataBytes()});
    }
    return {fmt::format("The dump is already done: {} holds this run's, finished at {}",
                        storage_->location(), dump.manifest().finished_at),
            true};
  }

  JobContext& context_;
  Tracker& tracker_;
  Catalog catalog_;
  std::vector<std::unique_ptr<Connection>> lock_holders_;
  std::unique_ptr<Storage> storage_;
  bool already_done_ = false;
  Snapshot snapshot_;
  Manifest manifest_;
};

}  // namespace

std::unique_ptr<Job> MakeDumpJob(JobContext& context) { return std::make_unique<DumpJob>(context); }

}  // namespace headroom
