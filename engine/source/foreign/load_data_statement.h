#pragma once

#include <string>

#include "engine/rows/delimited_rows.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Returns the file layout that mydumper's LOAD DATA statement describes. The statement is never
// run, and the file that it names is never opened. Throws kUnsupportedDump, naming `file`. It does
// no I/O.
DelimitedLayout ParseLoadData(const Tokens& statement, const std::string& file);

}  // namespace headroom
