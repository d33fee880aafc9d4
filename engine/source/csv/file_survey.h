#pragma once

#include <string>
#include <vector>

#include "engine/source/csv/values/columns.h"
#include "engine/source/surveyor.h"

namespace headroom::csv {

struct SurveyedFile {
  DataFile data;
  RowOpener open_rows;
  std::string time_zone;  // As in ForeignOrigin.
  std::vector<std::string> notes;
};

// Reads the file through; twice if some cells could only be understood once it had been read.
// Rows that `open_rows` gives afterwards throw nothing that this did not.
SurveyedFile SurveyFile(Surveyor& surveyor, const StoredFile& file, const CsvOptions& options,
                        const std::vector<TargetColumn>& table);

}  // namespace headroom::csv
