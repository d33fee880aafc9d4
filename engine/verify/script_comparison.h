#pragma once

// `verify: Rows` for an SQL file, which is read once more for it.

#include <string>

#include "engine/load/loader/loaders.h"
#include "engine/load/script/script_target.h"

namespace headroom {

// Throws kInvalidSpec unless each table is to hold just the rows that the file has for it.
void RequireComparable(Outline& outline);

struct ScriptParts {
  Attempt& attempt;
  ServerLink& link;
  Outline& outline;
  ScriptTarget& target;
  Loaders& loaders;
};

// Compares every value of the file with the server's. Throws kRowsDiffer, also for rows that are
// not plain values under one list of columns and one time zone. Only the job's own thread calls it.
void RequireSameRows(const ScriptParts& parts, const std::string& file,
                     const Script::Options& options);

}  // namespace headroom
