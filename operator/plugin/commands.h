#pragma once

// These are the plugin's commands. Each returns false if the run that it is about has failed, and
// throws if it cannot do its work. A `reference` is KIND/NAME.

#include <string>

#include "operator/plugin/kubectl.h"

namespace headroom::plugin {

// Without a reference, it lists all resources.
bool ShowStatus(const Kubectl& kubectl, const std::string& reference, bool all_namespaces);

// Prints the log of each pod that is left, oldest first. Those of a Schedule are its latest run's.
bool ShowLogs(const Kubectl& kubectl, const std::string& reference, bool follow);

// The run is named after the Schedule and `suffix`, which by default is the time.
bool RunSchedule(const Kubectl& kubectl, const std::string& schedule, std::string suffix,
                 bool wait);

// Lets a failed or suspended resource go on.
bool Resume(const Kubectl& kubectl, const std::string& reference, bool wait);

// Without a Schedule, it lists the dumps of all Schedules and Dumps.
bool ShowBackups(const Kubectl& kubectl, const std::string& schedule, bool all_namespaces);

}  // namespace headroom::plugin
