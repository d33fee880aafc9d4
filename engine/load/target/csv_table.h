#pragma once

#include "engine/dumpfile/manifest.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Throws kInvalidSpec for what is wrong with the options of a CSV import, whatever the file holds.
void CheckCsvOptions(const ImportOptions& import);

// Describes one CSV or TSV file as a dump of rows for the table that the request names. It reads
// the file through, so that a malformed or ambiguous one is refused before a row is loaded.
Manifest SurveyCsv(Attempt& attempt, ServerLink& link, const Input& input);

}  // namespace headroom
