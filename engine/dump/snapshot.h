#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/job/session.h"
#include "engine/sql/catalog.h"

namespace headroom {

// On a server with a history: picks the dump's timestamp, and moves the control connection there.
// That of an `unfinished` attempt is kept while the server still has it. Empty on other servers,
// and with consistency none.
std::string ChooseTimestamp(JobContext& context, const std::string& unfinished);

// Whether what the control connection has read of the catalog is true of `timestamp`.
bool CatalogIsOf(JobContext& context, const std::string& timestamp, const TableFilter& filter);

// Keeps the tables from being altered, renamed or dropped until the control connection ends.
// Without this, a snapshot can read another table under the same name.
// With many tables it returns further connections, whose transactions hold a share each.
[[nodiscard]] std::vector<std::unique_ptr<Connection>> HoldDefinitions(
    JobContext& context, const std::vector<Table>& tables);

struct Snapshot {
  Consistency method = Consistency::kNone;
  std::optional<BinlogPosition> binlog;
  std::string timestamp;
  std::vector<std::unique_ptr<Session>> sessions;  // One for each thread. All see the same data.
};

// Settles the method that the account allows, adopts the plan, and opens every session. Writes on
// the server wait only while the sessions start their transactions.
Snapshot OpenSnapshot(JobContext& context, const std::vector<Table>& tables,
                      const std::string& timestamp);

// Throws kSourceChanged if a table that the filter selects was created since `tables` were listed.
// The snapshot's log position may lie after its CREATE, so a replica of the dump would never get
// it.
void RequireNoNewTables(JobContext& context, const std::vector<Table>& tables);

}  // namespace headroom
