#pragma once

#include <string>
#include <vector>

#include "engine/source/csv/values/columns.h"
#include "engine/source/surveyor.h"

namespace headroom::csv {

struct SurveyedFile {
  DataFile data;
  RowOpener open_rows;
  std::string time_zone;  // It means the same as in ForeignOrigin.
  std::vector<std::string> notes;
};

// Reads the file through; twice if some cells could only be understood once it had been read. If it
// succeeds, reading the rows from `open_rows` meets no new error in them.
SurveyedFile SurveyFile(Surveyor& surveyor, const StoredFile& file, const CsvOptions& options,
                        const std::vector<TargetColumn>& table);

}  // namespace headroom::csv
