#pragma once

#include "engine/source/foreign/foreign_dump.h"
#include "engine/source/surveyor.h"

namespace headroom {

// What the names say: no checksums and no counts. Throws kUnsupportedDump or kDumpDamaged. Pure.
Manifest OutlineDumplingFolder(const Listing& files);

Manifest SurveyDumplingFolder(Surveyor& surveyor, const Listing& files);

}  // namespace headroom
