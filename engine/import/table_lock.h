#pragma once

#include <functional>

#include "engine/import/import_worker.h"

namespace headroom {

// Runs `step` while no other import changes the table, and no DDL of a killed one still runs on it.
// After an error the lock goes with the worker's session, which ImportWorker closes.
void WithTableLock(JobContext& context, ImportWorker& worker, const TableCheckpoint& table,
                   const std::function<void()>& step);

// On a server without named locks: waits for the DDL that a killed session left running.
void AwaitDdl(JobContext& context, Connection& connection, const TableName& table);

}  // namespace headroom
