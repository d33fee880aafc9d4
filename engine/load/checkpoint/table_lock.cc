#include "engine/load/checkpoint/table_lock.h"

#include "engine/base/clock.h"

namespace headroom {
namespace {

constexpr int kPatienceSeconds = 600;

[[noreturn]] void ThrowLocked(const TableName& table) {
  throw Error(Reason::kLockTimeout,
              "another import has been changing {} for ten minutes; let it end", table.Display());
}

// The server keeps a killed session's named lock until its DDL has ended.
void LockByName(Attempt& attempt, Connection& connection, const std::string& name,
                const TableName& table) {
  const auto lock = [&](int seconds) {
    return connection.Integer(fmt::format("SELECT GET_LOCK('headroom:{}', {})", name, seconds)) ==
           1;
  };
  if (lock(0)) return;
  const auto waiting = attempt.tracker().WaitForLock();
  if (!lock(kPatienceSeconds)) ThrowLocked(table);
}

}  // namespace

void AwaitDdl(Attempt& attempt, ServerLink& link, Connection& connection, const TableName& table) {
  const auto waiting = attempt.tracker().WaitForLock();
  for (int seconds = 0; link.dialect().HasUnfinishedDdl(connection, table); ++seconds) {
    if (seconds == kPatienceSeconds) ThrowLocked(table);
    Sleep(std::chrono::seconds(1), attempt.stop());
  }
}

void WithTableLock(Attempt& attempt, ServerLink& link, Loader& loader, const TableCheckpoint& table,
                   const std::function<void()>& step) {
  const std::string name = Checksum::Of(ToLower(table.destination().Quoted()));
  if (link.HasNamedLocks()) {
    LockByName(attempt, loader.connection(), name, table.destination());
    step();
    loader.connection().Execute(fmt::format("DO RELEASE_LOCK('headroom:{}')", name));
    return;
  }
  LockByRow(loader.lock_connection(), table.run(), name);
  // An attempt sets the stage before it sends any DDL.
  if (table.ReadStage(loader.connection()) == TableStage::kCreating)
    AwaitDdl(attempt, link, loader.connection(), table.destination());
  step();
  loader.lock_connection().Execute("ROLLBACK");
}

}  // namespace headroom
