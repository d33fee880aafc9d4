#pragma once

#include <string>

#include "engine/load/loader/loader.h"
#include "engine/source/sqlfile/script.h"

namespace headroom {

// Says what became of a file that ran as written.
struct VerbatimRun {
  std::string checksum;  // It is of the stored bytes that were read.
  int64_t warnings = 0;
  int64_t first_warned_line = 0;
};

// Sends each of the file's statements on the loader's session, which it first gives the settings of
// a new one. An error names the line, and may leave a transaction and table locks open.
VerbatimRun RunVerbatim(Attempt& attempt, ServerLink& link, Loader& loader, const std::string& file,
                        const Script::Options& options);

}  // namespace headroom
