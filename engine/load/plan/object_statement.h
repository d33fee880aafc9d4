#pragma once

#include <string>
#include <string_view>

#include "engine/dumpfile/manifest.h"
#include "engine/load/plan/renamer.h"

namespace headroom {

// A dumped object's CREATE as the import runs it: renamed, and with its definer and an event's
// state as the options say. Pure.
std::string ObjectStatement(std::string_view create, const DumpedObject& dumped,
                            const Renamer& renamer, const ImportOptions& options);
std::string ObjectStatement(Tokens tokens, const Object& object, const Renamer& renamer,
                            const ImportOptions& options);

// "user@host", or empty if the statement names none.
std::string DefinerOf(std::string_view create, ObjectKind kind);

}  // namespace headroom
