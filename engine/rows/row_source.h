#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/rows/row_batch.h"
#include "engine/storage/storage.h"

namespace headroom {

// Reads the rows of one file, whatever its format. A position in it is a number of rows. Malformed
// input throws kDumpDamaged with the file's name and the line.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual const std::vector<std::string>& columns() const = 0;

  // Adds rows until the batch is full, holds `max_rows`, or ends in an open row. Given a batch with
  // an open row, it adds the next part of that row and nothing after it. At the end of the file it
  // adds nothing.
  virtual void Fill(RowBatch& batch, int64_t max_rows) = 0;
};

// `input` and `scratch`, which is for reading ahead, must outlive the source. `columns` are those
// of an INSERT that lists none.
std::unique_ptr<RowSource> OpenSqlRows(Source& input, std::string name, Buffer& scratch,
                                       std::vector<std::string> columns = {});
std::unique_ptr<RowSource> OpenCsvRows(Source& input, std::string name, Buffer& scratch);

inline std::unique_ptr<RowSource> OpenRows(Format format, Source& input, std::string name,
                                           Buffer& scratch, std::vector<std::string> columns = {}) {
  if (format == Format::kCsv) return OpenCsvRows(input, std::move(name), scratch);
  return OpenSqlRows(input, std::move(name), scratch, std::move(columns));
}

}  // namespace headroom
