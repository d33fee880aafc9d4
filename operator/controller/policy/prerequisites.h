#pragma once

// These functions say what a run waits for before it takes a place in its server's queue. Nothing
// here does I/O.

#include <chrono>
#include <optional>

#include "jobs/protocol/spec.h"
#include "operator/controller/policy/decide.h"

namespace headroom::controller {

// Why no attempt starts in this pass.
struct Hold {
  Cause cause;
  std::chrono::seconds revisit{0};
  bool failed = false;  // If set, no attempt will ever start.
  Action action = Action::kNone;
  bool irreversible = false;
};

// Follows a `dumpRef` or `latest`, and holds until `status.source` is stored.
std::optional<Hold> AwaitSource(const Observation& seen, const JobSpec& spec, Status& status);

// Holds until the claim of a spread job exists, and fails it unless every pod can mount that.
std::optional<Hold> AwaitSharedClaim(const Observation& seen);

// Holds while an Analyze's window is closed.
std::optional<Hold> AwaitWindow(const JobSpec& spec, Time now);

}  // namespace headroom::controller
