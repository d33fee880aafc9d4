#pragma once

// A layout says where a file's rows start, and which column each cell goes to. Nothing here does
// I/O.

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/options.h"
#include "engine/source/csv/cell_reader.h"
#include "engine/source/csv/column_names.h"

namespace headroom::csv {

inline constexpr std::string_view kHowToName =
    "name the file's columns in order with csv.columns (--columns), with - for one to leave out";

enum class Role {
  kLoaded,
  kIgnored,
  kEmpty,  // It has no name, so a value in it would be lost.
};

struct Layout {
  Syntax syntax;
  size_t offset = 0;  // The offset of the text after the header.
  int64_t line = 1;   // The line number at that offset.
  bool quoted_header = false;
  std::vector<Role> roles;            // It is indexed by cell.
  size_t least_cells = 0;             // The number of cells up to the last that has a name.
  std::vector<TargetColumn> columns;  // The columns of the loaded cells, in their order.
  // Their titles in the header. It is empty if the file has no header.
  std::vector<std::string> titles;
  std::vector<std::string> notes;

  bool IsCommaSeparated() const { return syntax.separator == ',' && roles.size() > 1; }
};

// Returns the roles, columns and notes that follow from `titles`, which are the options' columns or
// else the header's at `place`. Throws where a column or its values could be lost by mistake.
Layout LayOut(const std::vector<std::string>& titles, const Place& place, const CsvOptions& options,
              const std::vector<TargetColumn>& table, const ColumnNames& names);

}  // namespace headroom::csv
