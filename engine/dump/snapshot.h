#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/job/session.h"
#include "engine/sql/catalog.h"

namespace headroom {

// Keeps the tables from being altered, renamed or dropped until the control connection ends.
// Without this, a snapshot can read another table under the same name.
// With many tables it returns further connections, whose transactions hold a share each.
[[nodiscard]] std::vector<std::unique_ptr<Connection>> HoldDefinitions(
    JobContext& context, const std::vector<Table>& tables);

struct Snapshot {
  Consistency method = Consistency::kNone;
  std::optional<BinlogPosition> binlog;
  std::vector<std::unique_ptr<Session>> sessions;  // One for each thread. All see the same data.
};

// Settles the method that the account allows, adopts the plan, and opens every session. Writes on
// the server wait only while the sessions start their transactions.
Snapshot OpenSnapshot(JobContext& context, const std::vector<Table>& tables);

}  // namespace headroom
