#include "engine/import/table_import.h"

#include <algorithm>
#include <utility>

namespace headroom {

Tracker::Advance TableImport::CountUpTo(size_t file, int64_t rows) {
  const DataFile& data = checkpoint.source().files[file];
  const auto bytes_at = [&](int64_t row) {
    const double share =
        static_cast<double>(row) / static_cast<double>(std::max<int64_t>(data.rows, 1));
    return static_cast<Bytes>(share * static_cast<double>(data.bytes));
  };
  const int64_t before = std::exchange(counted_rows[file], rows);
  const Bytes bytes = bytes_at(rows) - bytes_at(before);
  return {.work = bytes, .rows = rows - before, .bytes = bytes};
}

}  // namespace headroom
