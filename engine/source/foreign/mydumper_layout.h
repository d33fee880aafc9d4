#pragma once

#include "engine/source/foreign/foreign_dump.h"
#include "engine/source/surveyor.h"

namespace headroom {

// Returns the manifest of a dump by mydumper 0.9 or later, with INSERT, LOAD_DATA or CSV files.
Manifest SurveyMydumperFolder(Surveyor& surveyor, const Listing& files, Bytes memory);

}  // namespace headroom
