#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/options.h"
#include "engine/source/csv/cell_reader.h"
#include "engine/source/csv/values/columns.h"
#include "engine/source/csv/values/conventions.h"

namespace headroom::csv {

// Says what each cell means in its column, and records in `findings` what it shows of the file. An
// ambiguous cell that the conventions do not settle yet gets a placeholder value. It does no I/O,
// and keeps references to all that it is given.
class ValueReader {
 public:
  ValueReader(const std::vector<TargetColumn>& columns, const CsvOptions& options,
              bool comma_separated, const Conventions& conventions, Findings& findings);

  // Returns the value of a cell or of its first piece, or nothing for NULL. It is valid until the
  // next call. Throws kRowRejected, or kUnsupportedDump for an ambiguous cell, with a message that
  // goes on from "the cell ...".
  std::optional<std::string_view> Read(const Cell& cell, size_t column);

 private:
  std::optional<std::string_view> ReadValue(const Cell& cell, size_t column);
  bool IsNull(const Cell& cell, const TargetColumn& column);
  bool IsNullText(const Cell& cell, const TargetColumn& column);
  std::string ReadNumber(std::string_view text, int64_t line, size_t column);
  std::string ReadMoment(std::string_view text, int64_t line, size_t column);

  // Returns whichever of a text's two readings holds, or null while that is undecided.
  template <typename Value>
  const Value* Choose(const std::array<std::optional<Value>, 2>& readings, std::string_view text,
                      int64_t line, size_t column);

  const std::vector<TargetColumn>& columns_;
  const CsvOptions& options_;
  bool comma_separated_;
  const Conventions& conventions_;
  Findings& findings_;
  std::string value_;
};

}  // namespace headroom::csv
