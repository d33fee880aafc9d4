#pragma once

// On a server with no history, a snapshot shows whatever table has a name now. So a dump keeps each
// table from being altered, renamed or emptied, from before its snapshot until it has read it.
//
// A session cannot get past DDL that waits, unless it holds the table already. So the locks belong
// to one of the snapshot's sessions, the holder, which can always finish a table that is wanted.
// Starting a snapshot drops a session's locks, so the control connection holds them until then.
// Where that would cost the server a second cache of tables, the holder does, and the server's
// count of DDL statements vouches for the moment between.

#include <chrono>
#include <deque>
#include <optional>
#include <vector>

#include "engine/extract/locks/block_watch.h"
#include "engine/extract/locks/cache_sweeper.h"
#include "engine/extract/locks/lock_stack.h"

namespace headroom {

// Returns the order in which to read the tables, by their places in the list: those without
// transactions first, since they may be frozen, and then the smallest, so that most are released
// early.
std::vector<size_t> ReadingOrder(const std::vector<Table>& tables);

// Lets a session, which has begun no transaction, give back locks by a rollback to a savepoint.
// Returns false if the account may not.
bool EnableRelease(ServerLink& link, Connection& session);

// Takes and releases a dump's metadata locks. One thread may use it at a time, apart from tables().
class TableLocks {
 public:
  TableLocks(Attempt& attempt, ServerLink& link);

  HeldTables& tables() { return tables_; }
  BlockWatch& watch() { return watch_; }
  CacheSweeper& sweeper() { return sweeper_; }
  // first() returns the connection that is to become the holder, on which to read the catalog.
  // TakeFirst() passes its ownership to the caller, who must keep it alive for every later call but
  // the destructor.
  Connection& first() { return first_; }
  std::unique_ptr<Connection> TakeFirst() { return std::move(owned_first_); }

  // Locks the tables until the holder takes over. It never waits long for one while it holds
  // another. `tables` must stay as they are while any is held.
  void HoldDefinitions(const std::vector<Table>& tables);
  // Gives up every lock, and waits until `busy`, if there is one, can be had.
  void LetGo(std::optional<size_t> busy = std::nullopt);

  // What taking the first tables has shown.
  struct Taken {
    // A table that could not be locked. The caller must let go and start again.
    std::optional<size_t> busy;
    bool ddl_may_have_run = false;  // If set, the caller must also let go and start again.
    int64_t tables = 0;
    Bytes modelled_cost = 0;  // What the model says that opening those tables costs.
  };

  // Starts to pass the locks to `holder`, which has begun its transaction. With `some`, it takes
  // the costliest table and then only as many as it gets in a moment.
  Taken BeginHandOver(Connection& holder, bool some);
  // Locks the remaining tables, except those that are finished by now. Returns a table that is
  // busy, if there is one.
  std::optional<size_t> FinishHandOver();

  // Records that the holder has read from the table, which the server now keeps open.
  void WasRead(size_t table) { sweeper_.AfterOpening(first_, (*list_)[table]); }
  // Gives back the finished tables. One that lies under unfinished ones is given back if it is
  // wanted, and otherwise now and then. Throws kBlockedOthers if DDL cuts in meanwhile.
  void ReleaseFinished();
  // Throws if the locks were not held to the end.
  void ReleaseAll();

  [[noreturn]] void GiveWay(size_t table) const;

 private:
  using Clock = std::chrono::steady_clock;

  bool TryBlockDdl();
  std::optional<size_t> HoldEach();
  bool TryHold(Connection& connection, size_t table, bool opens);
  void ReleaseEarly();
  bool WouldOpenTwice() const;
  int64_t CountRedefinitions();
  std::optional<size_t> TakeWhile(const std::function<bool()>& go_on);
  void Mark();
  void CutTo(size_t height);
  void CutThrough(size_t height);

  Attempt& attempt_;
  ServerLink& link_;
  const std::vector<Table>* list_ = nullptr;
  HeldTables tables_;
  BlockWatch watch_;
  bool blocks_ddl_ = false;
  std::unique_ptr<Connection> owned_first_;
  Connection& first_;
  bool can_release_;
  Connection* early_ = nullptr;  // The connection that holds the tables before the snapshot.
  int64_t redefinitions_ = 0;
  int unvouched_tries_ = 0;
  Connection* holder_ = nullptr;
  std::deque<size_t> to_take_;
  LockStack stack_;
  CacheSweeper sweeper_;
  Clock::time_point next_full_cut_;
};

}  // namespace headroom
