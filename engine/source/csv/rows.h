#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/rows/row_source.h"
#include "engine/source/csv/bad_rows.h"
#include "engine/source/csv/layout.h"
#include "engine/source/csv/values/conventions.h"

namespace headroom::csv {

// All that it takes to read one file's rows.
struct Reading {
  CsvOptions options;
  Layout layout;
  Conventions conventions;
  std::vector<int64_t>
      skipped_lines;  // The rows that start on these are passed over. It is sorted.
};

// What a pass that only examines a file is told.
struct Observer {
  Findings findings;  // It is complete once the last row has been read.
  // It gets each bad row, in whose place the source gives a row that means nothing.
  std::function<void(const BadRow&)> on_bad_row;
  bool wants_cells = false;
  Budget* spare = nullptr;  // If set, it pays for reading and decoding on threads of their own.
};

// Opens a file's rows. `input` is decompressed, and at its start. It, `scratch` and `observer` must
// outlive the source. If `observer` is null, the file must have been surveyed, and a bad row
// throws.
std::unique_ptr<RowSource> OpenRows(std::shared_ptr<const Reading> reading, Source& input,
                                    const std::string& file, Buffer& scratch, Observer* observer);

}  // namespace headroom::csv
