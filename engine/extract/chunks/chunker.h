#pragma once

#include "engine/extract/chunks/chunk.h"
#include "engine/runtime/session.h"

namespace headroom {

// What has been learned from a table's chunks so far.
struct CutHints {
  Bytes average_row_bytes = 0;
  Bytes slice_bytes = 0;        // The plan's buffer, or less after a session passed its quota.
  bool guesses_narrow = false;  // If set, rows are read unmeasured, on a server that streams them.
  // If set, a chunk whose end cannot be estimated ends by its limit. Otherwise the server walks the
  // key to find the end, which lets the next chunk start at once, but touches each page twice.
  bool reads_through = false;
  Bytes ahead_bytes = 0;  // The most to walk or measure before reading it. 0 is a batch.
  std::optional<std::string> highest;  // If set, it is from ReadHighest(), and ends are estimated.
};

// How far a dump may look ahead in a table. A page that is touched again within a second stays in
// the old part of InnoDB's pool, and so evicts no hot page, unless it has left the pool by then.
struct LookAhead {
  Bytes bytes = 0;
  bool walks = true;
};
LookAhead LookAheadFor(const Table& table, const Plan& plan, Bytes buffer_pool, bool throttled);

// Finds the first chunks of `span`. Only a table whose types allow a row wider than the plan's
// buffer is measured, unless the hints say to guess. A span with no key to cut it by is one chunk.
Cut CutSpan(ServerLink& link, Session& session, const Table& table, const Span& span,
            const CutHints& hints);

// Returns one chunk for the whole of a table that statistics call small, which saves the statements
// of a cut. Returns nothing for any other table.
std::optional<Chunk> GuessWhole(const ServerLink& link, const Table& table, const CutHints& hints);

}  // namespace headroom
