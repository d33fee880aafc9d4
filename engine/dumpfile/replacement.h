#pragma once

// A dump that is to replace a finished one is written in a folder below it. From the moment at
// which the old one starts to go until the new one has its place, that folder holds a whole dump.

#include <stop_token>
#include <string>

#include "engine/dumpfile/layout.h"

namespace headroom {

bool HasWholeReplacement(const Storage& folder);

// Removes the dump files of `folder`, its manifest first.
void RemoveDumpFiles(Storage& folder);

// Puts the whole replacement in the place of the dump in `folder`, which is at `location` and is
// locked. It can be run again after a kill.
void PutReplacementInPlace(Storage& folder, const std::string& location,
                           const std::stop_token& stop);

// Removes the replacement below `location`, whole or not, if there is one.
void RemoveReplacement(const std::string& location, const std::stop_token& stop);

}  // namespace headroom
