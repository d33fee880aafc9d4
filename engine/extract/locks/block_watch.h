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

  // Returns false if it has to share the control connection.
  bool has_own_connection() const { return has_own_connection_; }
  // Lends its connection, and does not look meanwhile. `use` must leave no lock behind.
  void Lend(const std::function<void(Connection&)>& use);

  // Suspends or resumes the probing. It is to be suspended while the connection holds tables, since
  // a session cannot wait behind its own lock.
  void SetBlind(bool blind) { blind_ = blind; }
  // Sets whether the server has room for one more session's open tables. Without that, it tries a
  // table only if there is a sign of DDL.
  void SetMayOpenTables(bool may) { may_open_tables_ = may; }
  bool may_open_tables() const { return may_open_tables_; }
  // Records that the dump itself is about to send a LOCK TABLES, which is then no sign of DDL.
  void ExpectOwnLock() { ++harmless_ddl_count_; }

  // Returns whether a query on the table would have to wait. Call it only within Lend().
  bool IsBlocked(size_t table);

 private:
  using Clock = std::chrono::steady_clock;

  void Poll();
  void Reconnect();
  std::vector<size_t> Suspects();
  bool HasSeenDdl();
  void Charge(size_t table, Clock::duration waited);

  Attempt& attempt_;
  ServerLink& link_;
  HeldTables& tables_;
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
  bool has_own_connection_;
  bool sees_sessions_;
  std::atomic<int64_t> harmless_ddl_count_;
  std::atomic<bool> blind_ = false;
  std::atomic<bool> may_open_tables_ = false;
  size_t next_ = 0;  // The next table in the round through all tables.
  Clock::time_point last_poll_ = Clock::now();
  std::map<TableName, Clock::duration> waited_;
  std::jthread thread_;
};

}  // namespace headroom
