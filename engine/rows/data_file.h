#pragma once

#include "engine/storage/packed_file.h"

namespace headroom {

// Describes one file of rows.
struct DataFile {
  StoredFile stored;
  int64_t rows = 0;
  Bytes bytes = 0;       // Before compression.
  Bytes widest_row = 0;  // The sum of its values' lengths.

  bool operator==(const DataFile&) const = default;
};

}  // namespace headroom
