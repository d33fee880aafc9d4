#include "engine/load/loader/table_import.h"

#include <algorithm>
#include <utility>

#include "engine/load/plan/definitions/derived_names.h"

namespace headroom {

TableImport::TableImport(const ImportRun& run, const DumpedTable& dumped, const TableName& name,
                         bool data_only, IfExists if_exists)
    : source(dumped),
      checkpoint(run, dumped.name, if_exists == IfExists::kSwap ? ShadowOf(name) : name),
      counted_rows(dumped.files.size()) {
  PlaceAt({.name = name}, if_exists);
  changes = {.defines = !data_only, .fills = true};
  size = {dumped.Rows(), dumped.DataBytes()};
  with_history = dumped.with_history;
}

Tracker::Advance TableImport::CountUpTo(size_t file, int64_t rows) {
  const DataFile& data = source.files[file];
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
