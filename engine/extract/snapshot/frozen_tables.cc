#include "engine/extract/snapshot/frozen_tables.h"

#include <algorithm>

#include "engine/extract/locks/table_locks.h"

namespace headroom {

std::set<size_t> ChooseToFreeze(const std::vector<Table>& tables, std::chrono::seconds time,
                                std::optional<Bytes> rate) {
  // One session on a busy server manages this much.
  constexpr Bytes kLikelyRate = 16 * kMiB;
  constexpr double kSecondsPerTable = 0.005;
  const auto speed = static_cast<double>(std::min(rate.value_or(kLikelyRate), kLikelyRate));
  auto left = static_cast<double>(time.count());
  std::set<size_t> chosen;
  for (const size_t table : ReadingOrder(tables)) {
    left -= kSecondsPerTable + static_cast<double>(tables[table].estimated_bytes) / speed;
    if (tables[table].transactional || left < 0) break;
    chosen.insert(table);
  }
  return chosen;
}

FrozenTables::FrozenTables(std::shared_ptr<Connection> locker, std::set<size_t> tables,
                           std::chrono::seconds time)
    : unread_(std::move(tables)),
      thread_([this, time, locker = std::move(locker)](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        all_read_.wait_for(lock, stop, time, [&] { return unread_.empty(); });
        unread_.clear();
        try {
          locker->Execute("UNLOCK TABLES");
        } catch (const Error&) {
          read_.clear();  // The session has ended, and nobody knows when.
        }
      }) {}

void FrozenTables::Finish(size_t table) {
  const std::scoped_lock lock(mutex_);
  if (unread_.erase(table) == 0) return;
  read_.insert(table);
  all_read_.notify_all();
}

std::set<size_t> FrozenTables::Release() {
  thread_ = {};
  return read_;
}

}  // namespace headroom
