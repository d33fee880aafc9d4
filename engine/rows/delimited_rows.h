#pragma once

// The layout of files in a dialect of LOAD DATA, as mydumper and MySQL Shell write them.

#include <memory>
#include <string>
#include <vector>

#include "engine/rows/row_source.h"

namespace headroom {

struct DelimitedLayout {
  enum class Coding { kPlain, kHex, kBase64 };

  std::vector<std::string> columns;
  std::vector<Coding> codings;  // It is indexed by column.
  std::string field_end = "\t";
  std::string line_start;
  std::string line_end = "\n";
  std::string quote;  // This and `escape` are each one byte or empty.
  std::string escape = "\\";
  bool has_header = false;

  bool operator==(const DelimitedLayout&) const = default;
};

// Throws kUnsupportedDump for a layout that cannot be read unambiguously.
std::unique_ptr<RowSource> OpenDelimitedRows(Source& input, const std::string& name,
                                             Buffer& scratch, const DelimitedLayout& layout);

}  // namespace headroom
