#include "engine/extract/snapshot/write_barrier.h"

#include <algorithm>
#include <future>
#include <set>

#include "engine/base/clock.h"
#include "engine/sql/catalog/grants.h"
#include "engine/sql/catalog/keys.h"

namespace headroom {
namespace {

using std::chrono::milliseconds;

constexpr const char* kFlush = "FLUSH TABLES WITH READ LOCK";
// While we wait for the lock, every writer on the server may wait behind us.
constexpr std::chrono::seconds kPatienceWhenAsked(10);
constexpr milliseconds kPatience(1200);

bool IsRefused(Connection& connection, const std::string& statement) {
  try {
    connection.Execute(statement);
    return false;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    return true;
  }
}

// A commit holds no table open, and one cannot be told from the next.
std::set<std::string> RunningStatements(Connection& connection) {
  std::set<std::string> running;
  connection.Query(
      "SELECT CONCAT(ID, ' ', CRC32(INFO)) FROM information_schema.PROCESSLIST WHERE INFO IS NOT "
      "NULL AND COMMAND <> 'Sleep' AND ID <> CONNECTION_ID() AND (TIME > 1 OR INFO <> 'COMMIT')",
      [&](const Row& row) { running.emplace(row[0]); });
  return running;
}

}  // namespace

std::optional<Consistency> WriteBarrier::Raise(Consistency wanted) {
  const auto waiting = attempt_.tracker().WaitForLock();
  if (wanted == Consistency::kAuto) {
    if (TryFlush()) return Consistency::kFlush;
    // It has every table open at once.
    if (link_.planner().table_load().all_open > link_.plan().server_room) return std::nullopt;
    AddAncestors();
    return TryLockTables() ? std::optional(Consistency::kLock) : std::nullopt;
  }
  const bool flushes = wanted == Consistency::kFlush;
  if (!flushes) AddAncestors();
  const Result result = Lock(flushes ? kFlush : LockStatement(),
                             static_cast<int>(kPatienceWhenAsked.count()), kPatienceWhenAsked);
  if (result == Result::kLocked) return wanted;
  if (result == Result::kRefused) {
    throw Error(
        Reason::kAccessDenied, "consistency {} needs the {}; grant it, or use consistency auto",
        NameOf(wanted),
        flushes ? "RELOAD privilege" : "LOCK TABLES privilege, also where foreign keys lead");
  }
  throw Error(Reason::kLockTimeout,
              "a long statement or transaction kept the dump from locking for {} s, so it gave "
              "way; try again, or use consistency auto, which can do without a lock",
              kPatienceWhenAsked.count());
}

// A cascade from a parent takes no lock on the child that it changes.
void WriteBarrier::AddAncestors() {
  for (TableName& ancestor : ListAncestors(connection_, tables_))
    tables_.push_back(std::move(ancestor));
}

// A log table, for one, can never be locked.
bool WriteBarrier::TryLockBehindAnother() try {
  return Lock(LockStatement(), 0, milliseconds(100)) == Result::kLocked;
} catch (const SqlError& error) {
  if (error.reason() != Reason::kSqlFailed) throw;
  return false;
}

void WriteBarrier::Lower() { connection_.Execute("UNLOCK TABLES"); }

// FLUSH waits for running statements, and stalls all who use their tables until they end, even
// after it has timed out. So it is only for an account that can see them.
bool WriteBarrier::TryFlush() {
  // The list of sessions needs PROCESS too, but does not say so.
  if (IsRefused(connection_, "SELECT COUNT(*) FROM information_schema.INNODB_TRX")) return false;
  if (HasLongStatement()) {
    if (Grants(connection_).Has("RELOAD")) refusal_ = Refusal::kBusy;
    return false;
  }
  const Result result = Lock(kFlush, 1, kPatience);
  if (result == Result::kTimedOut) refusal_ = Refusal::kBusy;
  return result == Result::kLocked;
}

// The list gives a statement's time only in whole seconds, so one counts as long if it is seen
// twice.
bool WriteBarrier::HasLongStatement() {
  std::set<std::string> before = RunningStatements(connection_);
  for (const int pause : {2, 5, 10, 20, 50, 100}) {
    if (before.empty()) return false;
    Sleep(milliseconds(pause), attempt_.stop());
    std::set<std::string> now = RunningStatements(connection_);
    if (std::ranges::none_of(now, [&](const std::string& each) { return before.contains(each); }))
      return false;
    before = std::move(now);
  }
  return true;
}

// A statement that holds one table while it waits for another can deadlock with a transaction, and
// the server then rolls back that one. So it must not wait, or there must be no writer.
bool WriteBarrier::TryLockTables() {
  const bool can_skip_waiting = link_.traits().locking.can_lock_without_waiting;
  if (!tables_.empty()) {
    const Result first =
        Lock(fmt::format("LOCK TABLES {} READ", tables_.front().Quoted()), 0, kPatience);
    if (first == Result::kRefused) return false;
    if (first == Result::kLocked && tables_.size() == 1) return true;
    Lower();
  }
  const Refusal before = std::exchange(refusal_, Refusal::kBusy);
  if (!can_skip_waiting && !IsQuiet()) return false;
  const auto deadline = std::chrono::steady_clock::now() + kPatience / 2;
  Result result = Result::kTimedOut;
  do {
    result = Lock(LockStatement(), 0, kPatience);
  } while (result == Result::kTimedOut && can_skip_waiting &&
           std::chrono::steady_clock::now() < deadline && Sleep(milliseconds(5), attempt_.stop()));
  if (result == Result::kRefused) refusal_ = before;
  return result == Result::kLocked;
}

// One table at a time cannot deadlock, and outlasts each transaction that had written to it. No
// later one has written if none has begun since, which is all that a replica counts of them.
bool WriteBarrier::IsQuiet() {
  const auto changes = [&] {
    return Figures::OfStatus(connection_,
                             {"Com_begin", "Com_delete", "Com_delete_multi", "Com_insert",
                              "Com_insert_select", "Com_load", "Com_replace", "Com_replace_select",
                              "Com_update", "Com_update_multi", "Com_xa_start"})
        .Sum();
  };
  const int64_t before = changes();
  Sleep(milliseconds(200), attempt_.stop());
  if (changes() != before) return false;
  for (const TableName& table : tables_) {
    const Result result = Lock(fmt::format("LOCK TABLES {} READ", table.Quoted()), 1, kPatience);
    Lower();
    if (result != Result::kLocked) return result == Result::kRefused;
  }
  return changes() == before;
}

std::string WriteBarrier::LockStatement() const {
  if (tables_.empty()) return "DO 0";
  std::string statement = "LOCK TABLES ";
  for (const TableName& table : tables_) statement += table.Quoted() + " READ,";
  statement.pop_back();
  return statement;
}

// The server's own timeout starts anew for each table, while the locks so far are kept. MySQL takes
// a timeout of 0 for 1.
WriteBarrier::Result WriteBarrier::Lock(const std::string& statement, int seconds_per_table,
                                        milliseconds patience) {
  const std::vector<std::string> session =
      connection_.FirstRow("SELECT CONNECTION_ID(), @@lock_wait_timeout");
  connection_.Execute(fmt::format("SET SESSION lock_wait_timeout = {}", seconds_per_table));
  if (statement.starts_with("LOCK TABLES")) watch_.ExpectOwnLock();
  auto refused = std::async(std::launch::async, [&] { return IsRefused(connection_, statement); });
  const bool late = refused.wait_for(patience) == std::future_status::timeout;
  if (late) link_.control().Execute("KILL QUERY " + session.at(0));
  Result result = Result::kTimedOut;
  try {
    result = refused.get() ? Result::kRefused : Result::kLocked;
  } catch (const SqlError& error) {
    if (error.ended_connection() || (error.reason() != Reason::kLockTimeout && !late)) throw;
  }
  connection_.Execute("SET SESSION lock_wait_timeout = " + session.at(1));
  return result;
}

}  // namespace headroom
