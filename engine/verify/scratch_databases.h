#pragma once

#include <string>

#include "engine/runtime/request.h"

namespace headroom {

// The databases into which one restore test loads. Their names are the same in every attempt. A
// named lock, where the server has those, tells a running test's databases from abandoned ones.
class ScratchDatabases {
 public:
  // The request must outlive it.
  explicit ScratchDatabases(const JobRequest& request);

  const std::string& checkpoint_schema() const { return stem_; }
  // Returns the name of the copy of the dump's database at that place.
  std::string NameFor(size_t place, const std::string& database) const;

  // Makes them the session's while it lasts, and drops what killed tests have left, this one's or
  // others'. Throws kLockTimeout if the same test is running elsewhere.
  void Claim(Connection& connection, bool has_named_locks) const;

  // Drops them on a connection of its own, which no stop request ends. Returns their number.
  int64_t Drop() const;

 private:
  const JobRequest& request_;
  std::string stem_;
};

}  // namespace headroom
