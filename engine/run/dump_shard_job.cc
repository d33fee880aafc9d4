#include "engine/run/dump_shard_job.h"

#include <spdlog/spdlog.h>

#include "engine/base/clock.h"
#include "engine/extract/snapshot/stray_statements.h"
#include "engine/extract/spread/folder.h"
#include "engine/extract/spread/prepare.h"
#include "engine/extract/spread/share.h"
#include "engine/extract/writer/folder_claim.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

class DumpShardJob final : public Job {
 public:
  DumpShardJob(Attempt& attempt, ServerLink& link)
      : attempt_(attempt),
        link_(link),
        request_(attempt.request()),
        folder_(attempt),
        storage_(&folder_.files()),
        journal_(*storage_, request_.Encrypts(), NameOf(ShardFile::kJournal)) {}

  void Survey() override {
    RequireSpreadable(attempt_, link_);
    already_done_ = IsAlreadyDone(*storage_, OwnerFor(request_));
    if (!already_done_) RequireShare();
  }

  void Prepare() override {
    if (already_done_) return;
    Lock();
    RequireShare();  // Another step may have taken it back meanwhile.
    RequireSameRequest(*storage_, OwnerFor(request_));
    share_ = ReadShare(*storage_, request_.shard, attempt_.job_memory(), request_.dump.where);
    RequirePreparedServer();
    locks_ = MakeTableLocks(attempt_, link_);
    SizeForTables(attempt_, link_, share_.tables);
    link_.planner().RaiseBatch(share_.head.least_batch);

    const auto hold = [&] { locks_->HoldDefinitions(share_.tables); };
    if (locks_) hold();
    snapshot_ = OpenSnapshot(attempt_, link_, share_.tables, share_.head.journal.timestamp,
                             locks_.get(), hold);
    if (locks_) strays_.Remember(snapshot_);
    for (const Table& table : share_.tables) result_.tables.push_back({.name = table.name});
    if (!Has(ShardFile::kJournal)) return journal_.Start(share_.head.journal);
    share_.progress = journal_.Resume(share_.tables, result_.tables, std::move(share_.progress));
    // The numbers skip the names of files that the last run had begun, whose uploads the finish
    // step aborts.
    for (TableProgress& progress : share_.progress)
      progress.chunks += int64_t{kMaxThreads} * request_.shard.count;
  }

  void RunUnits() override {
    if (already_done_) return;
    attempt_.tracker().SetStage("Dumping");
    is_whole_ =
        DumpTables(attempt_, link_, *storage_, journal_, std::move(snapshot_),
                   {share_.tables, result_.tables, std::move(share_.progress)}, share_.earlier);
  }

  Summary Finish() override {
    if (already_done_)
      return {fmt::format("The dump in {} is already done", storage_->location()), true};
    locks_.reset();
    storage_->Sync();
    if (is_whole_) WriteResult(*storage_, result_, request_.shard);
    const Progress done = attempt_.tracker().progress();
    return {fmt::format("Dumped {} ({}) as {}", Count(done.rows - share_.earlier.rows, "row"),
                        FormatSize(done.bytes - share_.earlier.bytes), Describe(request_.shard))};
  }

  void Abandon(const Error& cause) override {
    if (cause.reason() != Reason::kServerLost) strays_.Kill(link_.server());
  }

 private:
  std::string NameOf(ShardFile file) const { return ShardFileName(request_.shard, file); }
  // Hundreds of shards must not each list a million files.
  bool Has(ShardFile file) const { return storage_->WrittenAt(NameOf(file)).has_value(); }

  void RequireShare() const {
    if (Has(ShardFile::kShare)) return;
    throw Error(Reason::kInvalidSpec,
                "{} holds no work for {}; run the prepare step first, use the number of shards "
                "that it names, and let every step see the same storage",
                storage_->location(), Describe(request_.shard));
  }

  // One address can lead each machine to another replica.
  void RequirePreparedServer() {
    const std::string& prepared = share_.head.server;
    if (!prepared.empty() && ReadServerIdentity(link_.control()) != prepared)
      throw OtherServer(prepared);
  }

  // An index can run twice. The second then goes on from wherever the first has ended.
  void Lock() {
    const std::string lock = NameOf(ShardFile::kLock);
    if (AwaitLock(*storage_, lock, attempt_.tracker(), attempt_.stop())) return;
    spdlog::info("Waiting: another process runs {}", Describe(request_.shard));
    while (!AwaitLock(*storage_, lock, attempt_.tracker(), attempt_.stop()))
      ThrowIfStopped(attempt_.stop());
  }

  Attempt& attempt_;
  ServerLink& link_;
  const JobRequest& request_;
  DumpFolder folder_;
  Storage* storage_;
  Journal journal_;
  bool already_done_ = false;
  bool is_whole_ = false;
  Share share_;
  Manifest result_;
  std::unique_ptr<TableLocks> locks_;
  Snapshot snapshot_;
  StrayStatements strays_;
};

}  // namespace

std::unique_ptr<Job> MakeDumpShardJob(Attempt& attempt, ServerLink& link) {
  return std::make_unique<DumpShardJob>(attempt, link);
}

}  // namespace headroom
