#include "engine/import/table_lock.h"

#include "engine/base/clock.h"

namespace headroom {
namespace {

constexpr int kPatienceSeconds = 600;

[[noreturn]] void ThrowLocked(const TableName& table) {
  throw Error(Reason::kLockTimeout,
              "another import has been changing {} for ten minutes; let it end", table.Display());
}

// The server keeps a killed session's named lock until its DDL has ended.
void LockByName(JobContext& context, Connection& connection, const std::string& name,
                const TableName& table) {
  const auto lock = [&](int seconds) {
    return connection.Integer(fmt::format("SELECT GET_LOCK('headroom:{}', {})", name, seconds)) ==
           1;
  };
  if (lock(0)) return;
  const auto waiting = context.tracker().WaitForLock();
  if (!lock(kPatienceSeconds)) ThrowLocked(table);
}

}  // namespace

void AwaitDdl(JobContext& context, Connection& connection, const TableName& table) {
  const auto waiting = context.tracker().WaitForLock();
  for (int seconds = 0; context.dialect().HasUnfinishedDdl(connection, table); ++seconds) {
    if (seconds == kPatienceSeconds) ThrowLocked(table);
    Sleep(std::chrono::seconds(1), context.stop());
  }
}

void WithTableLock(JobContext& context, ImportWorker& worker, const TableCheckpoint& table,
                   const std::function<void()>& step) {
  const std::string name = Checksum::Of(ToLower(table.destination().Quoted()));
  if (context.traits().named_locks) {
    LockByName(context, worker.connection(), name, table.destination());
    step();
    worker.connection().Execute(fmt::format("DO RELEASE_LOCK('headroom:{}')", name));
    return;
  }
  LockByRow(worker.lock_connection(), table.run(), name);
  // An attempt sets the stage before it sends any DDL.
  if (table.ReadStage(worker.connection()) == TableStage::kCreating)
    AwaitDdl(context, worker.connection(), table.destination());
  step();
  worker.lock_connection().Execute("ROLLBACK");
}

}  // namespace headroom
