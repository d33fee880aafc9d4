#pragma once

#include <string_view>

#include "engine/sql/client/connection.h"

namespace headroom {

// Receives rows. A row is BeginRow(), a value for every column, and EndRow().
class RowSink {
 public:
  virtual ~RowSink() = default;

  // Adds a row in one call. Its values are the first `columns` fields of `row`.
  virtual void WholeRow(const Row& row, size_t columns) {
    BeginRow();
    for (size_t i = 0; i < columns; ++i) row.IsNull(i) ? Null() : Value(row[i]);
    EndRow();
  }

  virtual void BeginRow() = 0;
  virtual void EndRow() = 0;

  virtual void Null() = 0;
  virtual void Value(std::string_view bytes) = 0;

  // These add one value in any number of pieces.
  virtual void BeginValue() = 0;
  virtual void Append(std::string_view bytes) = 0;
  virtual void EndValue() = 0;
};

}  // namespace headroom
