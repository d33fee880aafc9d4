#pragma once

// Finds a file's separator and header, and gives each cell of a row its column. Pure.

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/options.h"
#include "engine/csv/cell_reader.h"
#include "engine/csv/columns.h"

namespace headroom::csv {

// The header must end within this much of a file's text.
inline constexpr size_t kHeadBytes = 256 * kKiB;

enum class Role {
  kLoaded,
  kIgnored,
  kEmpty,  // It has no name, so a value in it would be lost.
};

struct Layout {
  Syntax syntax;
  size_t offset = 0;  // Of the text after the header.
  int64_t line = 1;   // At that offset.
  bool quoted_header = false;
  std::vector<Role> roles;            // By cell.
  size_t least_cells = 0;             // Up to the last that has a name.
  std::vector<TargetColumn> columns;  // Of the loaded cells, in their order.
  std::vector<std::string> titles;    // Theirs in the header; none if the file has no header.
  std::vector<std::string> notes;
};

// The one that the options name, or 0. Throws kInvalidSpec.
char SeparatorOf(const CsvOptions& options);

// `head` is the file's first kHeadBytes of text, or all of it if that is less. Throws
// kUnsupportedDump where the header is not clear, and kInvalidSpec for options that do not fit.
Layout FindLayout(std::string_view head, std::string_view file, const CsvOptions& options,
                  const std::vector<TargetColumn>& table);

}  // namespace headroom::csv
