#pragma once

// These functions turn resources into the plugin's text. Nothing here does I/O. A job can put any
// bytes in a status, so no control character of theirs reaches the terminal.

#include <string>

#include "operator/kube/object.h"

namespace headroom::plugin {

// Returns the object's name as the commands take it, such as dump/shop.
std::string ReferenceTo(const kube::Json& object);

// Returns whether the run has ended, and the operator has seen its last change and resume.
bool HasEnded(const kube::Json& run);

// Returns one screen about a run or a Schedule.
std::string StatusView(const kube::Json& object, kube::Time now);

// Returns one line on how far a run has come.
std::string ProgressLine(const kube::Json& run);

// Returns a table of the dumps that those Schedules and Dumps have left, or "" if there is none.
std::string BackupsView(const kube::Json& objects);

}  // namespace headroom::plugin
