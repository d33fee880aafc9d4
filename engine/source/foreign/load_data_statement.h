#pragma once

#include <string>

#include "engine/rows/delimited_rows.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// How mydumper's LOAD DATA statement says that its file is laid out. The statement is never run,
// and the file that it names is never opened. Throws kUnsupportedDump, naming `file`. Pure.
DelimitedLayout ParseLoadData(const Tokens& statement, const std::string& file);

}  // namespace headroom
