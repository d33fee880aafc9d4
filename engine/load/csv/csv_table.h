#pragma once

#include "engine/dumpfile/manifest.h"
#include "engine/runtime/server_link.h"
#include "engine/source/csv/file_survey.h"

namespace headroom {

// Throws kInvalidSpec for what is wrong with the options of a CSV import, whatever the file holds.
void CheckCsvOptions(const ImportOptions& import);

struct SurveyedCsv {
  Manifest manifest;
  csv::SurveyedFile file;
  std::optional<std::time_t> written_at;
};

// Describes one CSV or TSV file as a dump of rows for the table that the request names. It reads
// the file through, so that a malformed or ambiguous one is refused before a row is loaded. Only a
// dry run goes on with more bad rows than are allowed, to find the rest.
SurveyedCsv SurveyCsv(Attempt& attempt, ServerLink& link, const Input& input);

}  // namespace headroom
