#pragma once

#include "engine/storage/packed_file.h"

namespace headroom {

// Describes one file of rows.
struct DataFile {
  StoredFile stored;
  int64_t rows = 0;
  Bytes bytes = 0;       // The size before compression.
  Bytes widest_row = 0;  // The largest sum of the lengths of one row's values.

  bool operator==(const DataFile&) const = default;
};

}  // namespace headroom
