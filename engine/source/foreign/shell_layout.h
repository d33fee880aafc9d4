#pragma once

#include "engine/source/foreign/foreign_dump.h"
#include "engine/source/surveyor.h"

namespace headroom {

std::optional<ForeignDump> RecognizeShellDump(const Storage& storage, const Listing& files);

// Returns the manifest of a dump by MySQL Shell's dumpInstance, dumpSchemas or dumpTables, in
// format 1 or 2.
Manifest SurveyShellFolder(Surveyor& surveyor, const Listing& files, Bytes memory);

}  // namespace headroom
