#pragma once

#include <string>
#include <string_view>

#include "engine/base/options.h"
#include "engine/rows/data_file.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/escape.h"
#include "engine/storage/packed_file.h"

namespace headroom {

// Encodes rows as SQL or CSV, one to a line, in constant memory. A row is BeginRow(), a value for
// each of the table's columns, and EndRow().
class RowWriter {
 public:
  RowWriter(Format format, PackedWriter& out, Budget& budget);

  // Starts a new file, and discards the file that is open, if any.
  void Open(const std::string& name, const Table& table);
  DataFile Finish();

  void BeginRow();
  void EndRow();

  // Writes all of a row's values, which are the first fields of `row`.
  void Values(const Row& row);

  void Null();
  void Value(std::string_view bytes) {
    BeginValue();
    Append(bytes);
    EndValue();
  }

  // These write one value in any number of pieces.
  void BeginValue();
  void Append(std::string_view bytes);
  void EndValue();

  int64_t rows() const { return file_.rows; }
  Bytes bytes() const { return file_.bytes + static_cast<Bytes>(text_.size()); }

 private:
  struct Spelling;

  const Spelling& SpellingOf(const Column& column) const;
  void Put(std::string_view text);
  void Flush();

  Format format_;
  PackedWriter& out_;
  Buffer text_;
  std::vector<const Spelling*> spellings_;  // It is indexed by column.
  DataFile file_;
  std::string insert_;
  Bytes statement_start_ = 0;
  size_t column_ = 0;
  Bytes row_bytes_ = 0;
};

}  // namespace headroom
