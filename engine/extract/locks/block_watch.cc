#include "engine/extract/locks/block_watch.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/base/clock.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/grants.h"

namespace headroom {
namespace {

constexpr std::chrono::milliseconds kPollPeriod(200);
constexpr size_t kTablesPerLook = 100;

// Counts the statements that can come to wait for a table. The server counts each as it starts.
int64_t CountDdl(Connection& connection) {
  return Figures::OfStatus(connection, {"Com_alter_table", "Com_create_index", "Com_create_trigger",
                                        "Com_drop_db", "Com_drop_index", "Com_drop_table",
                                        "Com_drop_trigger", "Com_lock_tables", "Com_optimize",
                                        "Com_rename_table", "Com_repair", "Com_truncate"})
      .Sum();
}

}  // namespace

BlockWatch::BlockWatch(Attempt& attempt, ServerLink& link, HeldTables& tables)
    : attempt_(attempt),
      link_(link),
      tables_(tables),
      connection_(link.ConnectAside(attempt.stop())),
      has_own_connection_(connection_.get() != &link.control()),
      sees_sessions_(Grants(*connection_).Has("PROCESS")),
      harmless_ddl_count_(CountDdl(*connection_)) {
  link.server().LimitSilence(*connection_, kLongestSilence);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (Sleep(kPollPeriod, stop)) {
      try {
        Lend([&](Connection&) { Poll(); });
      } catch (const Error& error) {
        // A dump that cannot see whom it stalls must not go on.
        if (error.reason() != Reason::kServerLost) return attempt_.Abort(error);
        if (has_own_connection_) Reconnect();
      }
    }
  });
}

// If the server is gone, the job's own thread finds out.
void BlockWatch::Reconnect() {
  const std::scoped_lock lock(mutex_);
  try {
    connection_ = link_.server().Connect(kMiB, attempt_.stop());
    link_.server().LimitSilence(*connection_, kLongestSilence);
  } catch (const TooManyConnections& error) {
    attempt_.Abort(error);  // They may all be waiting behind the dump.
  } catch (const Error& error) {
    spdlog::debug("Cannot look for DDL that waits: {}", error.what());
  }
}

void BlockWatch::Lend(const std::function<void(Connection&)>& use) {
  const std::scoped_lock lock(mutex_);
  use(*connection_);
}

// A table that is found blocked is taken to have been so since the last look.
void BlockWatch::Poll() {
  const Clock::time_point now = Clock::now();
  const Clock::duration since = now - std::exchange(last_poll_, now);
  if (blind_) return;
  for (const size_t table : Suspects()) {
    // Opening a table can take as long as a probe may wait, but not twice.
    if (!IsBlocked(table) || !(tables_.IsWanted(table) || IsBlocked(table))) continue;
    tables_.Want(table);
    Charge(table, std::min<Clock::duration>(since, std::chrono::seconds(1)));
  }
}

// The only test that every account may make is to queue for the table like anyone else. With
// PROCESS, that is left until some session waits for a lock, and its statement gives a hint.
std::vector<size_t> BlockWatch::Suspects() {
  std::string waiting;
  if (sees_sessions_) {
    connection_->Query(
        "SELECT LEFT(INFO, 2000) FROM information_schema.PROCESSLIST WHERE STATE IN ('Waiting for "
        "table metadata lock', 'Waiting for table flush') LIMIT 64",
        [&](const Row& row) { waiting += ToLower(row[0]) + "\n"; });
    if (waiting.empty()) return {};
  }
  const std::vector<size_t> wanted = tables_.Wanted();
  std::set<size_t> suspects(wanted.begin(), wanted.end());
  const std::vector<size_t> held = tables_.Held();
  for (const size_t table : held) {
    if (!waiting.empty() && suspects.size() < kTablesPerLook &&
        Contains(waiting, ToLower(tables_.NameOf(table).table))) {
      suspects.insert(table);
    }
  }
  if (may_open_tables_ || (suspects.size() == wanted.size() && HasSeenDdl())) {
    for (size_t i = 0; i < std::min(held.size(), kTablesPerLook); ++i)
      suspects.insert(held[next_++ % held.size()]);
  }
  return {suspects.begin(), suspects.end()};
}

// The server is asked first, since an own lock is recorded before the server counts it.
bool BlockWatch::HasSeenDdl() {
  const int64_t count = CountDdl(*connection_);
  return count > harmless_ddl_count_;
}

bool BlockWatch::IsBlocked(size_t table) {
  const Locking& locking = link_.traits().locking;
  try {
    connection_->Execute(fmt::format(fmt::runtime(locking.probe), tables_.NameOf(table).Quoted()));
    return false;
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    // It may have been released and dropped a moment ago.
    return error.code() == locking.probe_error || error.reason() == Reason::kLockTimeout;
  }
}

void BlockWatch::Charge(size_t table, Clock::duration waited) {
  const TableName name = tables_.NameOf(table);
  attempt_.tracker().Note(
      fmt::format("Queries on {} are stalled by a statement, such as ALTER TABLE, that waits for "
                  "the dump's lock, so the dump finishes that table first.",
                  name.Display()));
  const std::chrono::seconds patience = attempt_.request().dump.max_block_time;
  if ((waited_[name] += waited) < patience) return;
  throw Error(
      Reason::kBlockedOthers,
      "statements that waited for the dump's lock on {} stalled that table's queries for "
      "{}, and it could not be released, so the dump gave way; keep migrations and dumps apart, "
      "or raise maxBlockTime (--max-block-time)",
      name.Display(), FormatDuration(patience));
}

}  // namespace headroom
