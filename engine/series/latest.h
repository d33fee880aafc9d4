#pragma once

// The newest of Headroom's complete dumps that has what an import asks for, as far down as
// `headroom list` looks. Both functions throw kDumpNotFound.

#include <stop_token>
#include <string>

#include "engine/runtime/server_link.h"

namespace headroom {

struct Wanted {
  std::vector<std::string> tables;  // Filter rules.
  Content content = Content::kAll;
};

// The way to it from `location`. What it passes over is noted in `tracker`.
std::string FindLatest(const std::string& location, const Wanted& wanted, Bytes memory,
                       Tracker& tracker, const std::stop_token& stop);

// Its location; or, if the last import into the request's tables is this run's and unfinished,
// that of the dump which it began with.
std::string LatestForImport(Attempt& attempt, ServerLink& link);

}  // namespace headroom
