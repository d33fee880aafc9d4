#pragma once

// A helper Job moves no rows, and so takes no turn on a server: it finds the latest dump, removes
// old ones, or drops scratch databases. Like an attempt, it is stored before its Job is created.
// Nothing here does I/O.

#include <optional>
#include <string>

#include "operator/controller/policy/diagnosis.h"

namespace headroom::controller {

// Returns the helper Job that follows `previous` for the resource `owner`.
HelperJob NextHelperJob(const Json& owner, JobStep step, const std::optional<HelperJob>& previous,
                        Time now);

struct HelperJobUpdate {
  bool needs_job = false;
  std::optional<Ending> ending;
};

// Brings an open helper Job up to date. `rejection` is the API server's, if it has just refused the
// Job.
HelperJobUpdate FollowHelperJob(HelperJob& helper, const JobObjects& objects,
                                const std::string& rejection, Time now);

// Closes a helper Job's status, if it is open. The Job becomes a leftover, and is deleted as one.
void GiveUp(std::optional<HelperJob>& helper, Time now);

}  // namespace headroom::controller
