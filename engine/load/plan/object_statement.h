#pragma once

#include <string>
#include <string_view>

#include "engine/dumpfile/manifest.h"
#include "engine/load/plan/renamer.h"

namespace headroom {

// Returns a dumped object's CREATE as the import runs it: renamed, and with its definer and an
// event's state as the options say. This code does no I/O.
std::string ObjectStatement(std::string_view create, const DumpedObject& dumped,
                            const Renamer& renamer, const ImportOptions& options);
std::string ObjectStatement(Tokens tokens, const Object& object, const Renamer& renamer,
                            const ImportOptions& options);

// Returns the definer as "user@host", or "" if the statement names none.
std::string DefinerOf(std::string_view create, ObjectKind kind);

}  // namespace headroom
