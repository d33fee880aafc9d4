#pragma once

// These two steps make an import the seed of a replica. Its sessions write no binary log.

#include <string>

#include "engine/dumpfile/manifest.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Throws kInvalidSpec unless the request takes all of a whole dump that knows its position, and the
// server has no GTID history but the one that this run may have given it.
void CheckSeed(Attempt& attempt, ServerLink& link, const Manifest& manifest, bool has_begun);

// Gives the server the dump's GTID state, and returns how to start replication. It may be run
// again.
std::string FinishSeed(ServerLink& link, const Manifest& manifest);

}  // namespace headroom
