#pragma once

#include "engine/source/foreign/foreign_dump.h"
#include "engine/source/surveyor.h"

namespace headroom {

// Of any version from 0.9, with INSERT, LOAD_DATA or CSV files.
Manifest SurveyMydumperFolder(Surveyor& surveyor, const Listing& files, Bytes memory);

}  // namespace headroom
