#pragma once

// These functions find the newest of Headroom's complete dumps that has all of what an import asks
// for. They search as deep as `headroom list` does, and throw kDumpNotFound.

#include <span>
#include <stop_token>
#include <string>

#include "engine/runtime/server_link.h"

namespace headroom {

struct DumpCriteria {
  std::vector<std::string> tables;  // Filter rules.
  Content content = Content::kAll;
  bool masked = false;  // If set, only a masked dump will do, and otherwise none that is.
  PointInTime point;
  std::string logs;  // If it is set, they must lead from the dump to the point. It is never shown.
  std::span<const age::Identity> identities;

  static DumpCriteria For(const JobRequest& request);
};

// Returns the dump's path relative to `location`. What it passes over is noted in `tracker`.
std::string FindLatest(const std::string& location, const DumpCriteria& wanted, Bytes memory,
                       Tracker& tracker, const std::stop_token& stop);

// Returns whether `location` is a dump, and not a place above some.
bool IsDump(const std::string& location, const std::stop_token& stop);

// Does what FindLatest() does for a restore test, which takes any dump that is at `location`
// itself.
std::string FindToTest(const std::string& location, const std::vector<std::string>& tables,
                       Bytes memory, Tracker& tracker, const std::stop_token& stop);

// Returns the dump's location. If the last import into the request's tables is this run's and is
// unfinished, it returns the location of the dump that the import began with.
std::string LatestForImport(Attempt& attempt, ServerLink& link);

}  // namespace headroom
