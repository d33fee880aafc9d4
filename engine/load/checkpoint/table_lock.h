#pragma once

#include <functional>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/loader/loader.h"

namespace headroom {

// Runs `step` while no other import changes the table, and no DDL of a killed one still runs on it.
// After an error the lock goes with the session, which the Loader closes.
void WithTableLock(Attempt& attempt, ServerLink& link, Loader& loader, const TableCheckpoint& table,
                   const std::function<void()>& step);

// Waits for the DDL that a killed session left running, on a server without named locks.
void AwaitDdl(Attempt& attempt, ServerLink& link, Connection& connection, const TableName& table);

}  // namespace headroom
