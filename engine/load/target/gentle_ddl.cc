#include "engine/load/target/gentle_ddl.h"

#include "engine/base/clock.h"

namespace headroom {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::minutes kLongestWait(10);
constexpr std::chrono::seconds kPause(2);

bool TryWithin(Connection& connection, int seconds, const std::function<void()>& ddl) {
  connection.Execute(
      fmt::format("SET SESSION lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}", seconds));
  try {
    ddl();
    return true;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kLockTimeout) throw;
    return false;
  }
}

// A statement that waits while it holds some of its locks can deadlock with a transaction, which
// the server then rolls back. So where it can, it spends each pause looking for a free moment.
bool TryDuringPause(Attempt& attempt, ServerLink& link, Connection& connection,
                    const std::function<void()>& ddl, bool is_first) {
  const bool can_look = link.traits().locking.can_lock_without_waiting;
  if (is_first && !can_look) return false;
  for (const auto end = Clock::now() + kPause; Clock::now() < end; ThrowIfStopped(attempt.stop())) {
    if (can_look && TryWithin(connection, 0, ddl)) return true;
    Sleep(std::chrono::milliseconds(2), attempt.stop());
  }
  return false;
}

}  // namespace

void RunGently(Attempt& attempt, ServerLink& link, Connection& connection,
               const std::function<void()>& ddl) {
  const std::vector<std::string> before =
      connection.FirstRow("SELECT @@lock_wait_timeout, @@innodb_lock_wait_timeout");
  const auto restore = [&] {
    connection.Execute(
        fmt::format("SET SESSION lock_wait_timeout = {}, innodb_lock_wait_timeout = {}",
                    before.at(0), before.at(1)));
  };
  std::optional<std::shared_ptr<void>> waiting;
  try {
    for (const auto deadline = Clock::now() + kLongestWait;
         !TryDuringPause(attempt, link, connection, ddl, !waiting) &&
         !TryWithin(connection, 1, ddl);) {
      if (!waiting) waiting = attempt.tracker().WaitForLock();
      if (Clock::now() < deadline) continue;
      throw Error(Reason::kLockTimeout,
                  "transactions have kept a table or a view in use for ten minutes; let them end, "
                  "and run the import again");
    }
  } catch (const SqlError& error) {
    if (!error.ended_connection()) restore();
    throw;
  }
  restore();
}

}  // namespace headroom
