#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/extract/locks/table_locks.h"
#include "engine/extract/snapshot/frozen_tables.h"
#include "engine/runtime/session.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {

// Picks and returns the dump's timestamp, and moves the control connection there. The timestamp of
// an `unfinished` attempt is kept while the server still has it. Returns "" on a server with no
// history, and with consistency none.
std::string ChooseTimestamp(Attempt& attempt, ServerLink& link, const std::string& unfinished);

// Returns whether what the control connection has read of the catalog is true of `timestamp`.
bool CatalogIsOf(ServerLink& link, const std::string& timestamp, const TableFilter& filter);

// Returns null on a server with a history, whose past has its definitions. Otherwise it gives the
// plan a worker to hold the tables, so it comes before the plan is sized.
std::unique_ptr<TableLocks> MakeTableLocks(Attempt& attempt, ServerLink& link);

// A session that a reader has begun with this savepoint gives back its locks by a rollback to it.
inline constexpr const char* kReaderSavepoint = "reader";

// A set of sessions that all see the same data.
struct Snapshot {
  Consistency method = Consistency::kNone;
  std::optional<BinlogPosition> binlog;
  std::string timestamp;
  // There is one for each thread, unless the plan's only thread is the holder's.
  std::vector<std::unique_ptr<Session>> sessions;
  // These two are both set or both null. A prepare step, which reads no rows, has neither.
  std::unique_ptr<Session> holder;
  TableLocks* locks = nullptr;
  std::shared_ptr<FrozenTables> frozen;  // It is null if no table is.
};

// Chooses the method that the account allows, adopts the plan, and opens every session. Writes on
// the server wait only while the sessions start their transactions.
//
// `locks` is null or holds the definitions of `tables`. If others are in the way, it lets go of
// them for a while, and calls `hold_again`, which may read `tables` anew.
Snapshot OpenSnapshot(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                      const std::string& timestamp, TableLocks* locks,
                      const std::function<void()>& hold_again);

// Throws kSourceChanged if a table that the filter selects was created since `tables` were listed.
// The snapshot's log position may lie after its CREATE, so a replica of the dump would never get
// it. `left_out` were listed too.
void RequireNoNewTables(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                        const std::set<TableName>& left_out);

}  // namespace headroom
