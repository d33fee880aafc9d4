#include "engine/dump/block_watch.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/grants.h"

namespace headroom {

BlockWatch::BlockWatch(JobContext& context, const std::vector<Table>& tables)
    : context_(context), tables_(tables), thread_([this](const std::stop_token& stop) {
        while (Sleep(std::chrono::seconds(1), stop)) {
          try {
            Look(stop);
          } catch (const Error& error) {
            if (error.reason() == Reason::kInterrupted) return;
            if (error.reason() != Reason::kServerLost) {
              context_.tracker().Note(fmt::format(
                  "The dump could not look for DDL that waits behind it: {}.", error.what()));
            }
            connection_.reset();
          }
        }
      }) {}

// The only test that every account may make is to queue for the table like anyone else. With
// PROCESS, that is left until some session waits for a lock.
void BlockWatch::Look(const std::stop_token& stop) {
  if (!connection_) {
    connection_ = context_.ConnectAside(stop);
    connection_->Execute("SET SESSION lock_wait_timeout = 1");
    sees_sessions_ = Grants(*connection_).Has("PROCESS");
  }
  if (sees_sessions_ && !AnyoneWaits()) return;
  const size_t most = std::min<size_t>(tables_.size(), sees_sessions_ ? 5000 : 500);
  for (size_t i = 0; i < most; ++i) {
    const Table& table = tables_[next_++ % tables_.size()];
    const auto since = std::chrono::steady_clock::now();
    const std::chrono::seconds patience = context_.request().dump.max_block_time;
    while (IsBlocked(table)) {
      context_.tracker().Note(
          fmt::format("Queries on {} are stalled by a statement, such as ALTER TABLE, that waits "
                      "for the dump's lock.",
                      table.name.Display()));
      if (std::chrono::steady_clock::now() - since < patience) continue;
      context_.Abort(Error(
          Reason::kBlockedOthers,
          "a statement that waited for the dump's lock on {} stalled that table's queries for {}, "
          "so the dump "
          "gave way; keep migrations and dumps apart, or raise maxBlockTime (--max-block-time)",
          table.name.Display(), FormatDuration(patience)));
      return;
    }
  }
}

bool BlockWatch::AnyoneWaits() {
  return connection_->Integer(
             "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE IN ('Waiting for "
             "table metadata lock', 'Waiting for table flush')") > 0;
}

bool BlockWatch::IsBlocked(const Table& table) {
  try {
    connection_->Execute(fmt::format("SELECT 1 FROM {} LIMIT 0", table.name.Quoted()));
    return false;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kLockTimeout) throw;
    return true;
  }
}

}  // namespace headroom
