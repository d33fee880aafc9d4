#pragma once

#include <memory>
#include <string>

#include "engine/rows/row_source.h"
#include "engine/source/csv/layout.h"
#include "engine/source/csv/values/conventions.h"

namespace headroom::csv {

// All that it takes to read one file's rows.
struct Reading {
  CsvOptions options;
  Layout layout;
  Conventions conventions;
};

// Opens a file's rows. `input` is decompressed, and at its start. It, `scratch` and `findings` must
// outlive the source. `findings` may be null, and is complete once the last row has been read.
std::unique_ptr<RowSource> OpenRows(std::shared_ptr<const Reading> reading, Source& input,
                                    const std::string& file, Buffer& scratch, Findings* findings);

}  // namespace headroom::csv
