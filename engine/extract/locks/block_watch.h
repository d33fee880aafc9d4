#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "engine/extract/locks/held_tables.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// DDL that waits for a dump's metadata lock makes every later query on its table wait too. While
// this lives it looks for such tables and marks them as wanted. Once the waits for one table add up
// to `maxBlockTime`, it aborts the job.
class BlockWatch {
 public:
  BlockWatch(Attempt& attempt, ServerLink& link, HeldTables& tables);

  // False if it has to make do with the control connection.
  bool has_own_connection() const { return has_own_connection_; }
  // Lends its connection, and does not look meanwhile. `use` must leave no lock behind.
  void Lend(const std::function<void(Connection&)>& use);

  // A session cannot wait behind its own lock, so this is for while the connection holds tables.
  void SetBlind(bool blind) { blind_ = blind; }
  // Whether the server has room for one more session's open tables. Without that, it tries a table
  // only if there is a sign of DDL.
  void SetMayOpenTables(bool may) { may_open_tables_ = may; }
  bool may_open_tables() const { return may_open_tables_; }

  // Whether a query on the table would have to wait. Only within Lend().
  bool IsBlocked(size_t table);

 private:
  using Clock = std::chrono::steady_clock;

  void Look();
  void Reconnect();
  std::vector<size_t> Suspects();
  void Charge(size_t table, Clock::duration waited);

  Attempt& attempt_;
  ServerLink& link_;
  HeldTables& tables_;
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
  bool has_own_connection_;
  bool sees_sessions_;
  int64_t first_ddl_count_;
  std::atomic<bool> blind_ = false;
  std::atomic<bool> may_open_tables_ = false;
  size_t next_ = 0;  // Of the round through all tables.
  Clock::time_point last_look_ = Clock::now();
  std::map<TableName, Clock::duration> waited_;
  std::jthread thread_;
};

}  // namespace headroom
