#pragma once

// A snapshot does not hold a table without transactions still. Only a lock does, from the moment of
// the snapshot until the table has been read.

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "engine/sql/catalog/table.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// Returns the tables without transactions that are likely to be read within `time`, at no more than
// `rate` bytes a second. They are given by their places in `tables`, and the smallest are
// preferred.
std::set<size_t> ChooseToFreeze(const std::vector<Table>& tables, std::chrono::seconds time,
                                std::optional<Bytes> rate);

// Keeps a connection's locks until the tables are read or the time is up. It is thread-safe.
class FrozenTables {
 public:
  // `locker` has the locks that keep writes off `tables`.
  FrozenTables(std::shared_ptr<Connection> locker, std::set<size_t> tables,
               std::chrono::seconds time);

  // Records that the table has been read. It need not be a frozen one.
  void Finish(size_t table);
  // Releases the locks, and returns the tables that were read while they held.
  std::set<size_t> Release();

 private:
  std::mutex mutex_;
  std::condition_variable_any all_read_;
  std::set<size_t> unread_;
  std::set<size_t> read_;
  std::jthread thread_;
};

}  // namespace headroom
