#pragma once

#include <string>
#include <vector>

#include "engine/source/csv/rows.h"
#include "engine/source/csv/values/columns.h"
#include "engine/source/surveyor.h"

namespace headroom::csv {

struct SurveyedFile {
  DataFile data;
  RowOpener open_rows;
  std::string time_zone;  // It means the same as in ForeignOrigin.
  std::vector<std::string> notes;
  BadRows bad_rows{0};  // `data` and `open_rows` leave them out.
  std::shared_ptr<const Reading> reading;
  Findings::IdAfterEmpty id_after_empty;
};

// Reads the file through, and again if it has bad rows, or cells that could only be understood once
// it had been read. If it succeeds, reading the rows from `open_rows` meets no error in them.
SurveyedFile SurveyFile(Surveyor& surveyor, const StoredFile& file, const CsvOptions& options,
                        const std::vector<TargetColumn>& table);

// Reads a surveyed file once more, and passes on each bad row with its cells.
void ForEachBadRow(const SurveyedFile& file, Source& input, Buffer& scratch, RowBatch& batch,
                   const std::function<void(const BadRow&)>& take);

}  // namespace headroom::csv
