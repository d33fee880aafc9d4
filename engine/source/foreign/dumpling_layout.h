#pragma once

#include "engine/source/foreign/foreign_dump.h"
#include "engine/source/surveyor.h"

namespace headroom {

// Returns the manifest that the file names imply, without checksums or counts. It does no I/O.
// Throws kUnsupportedDump or kDumpDamaged.
Manifest OutlineDumplingFolder(const Listing& files);

Manifest SurveyDumplingFolder(Surveyor& surveyor, const Listing& files);

}  // namespace headroom
