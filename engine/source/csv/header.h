#pragma once

// Finds a file's separator and header. Pure.

#include <string_view>
#include <vector>

#include "engine/source/csv/layout.h"

namespace headroom::csv {

// The header must end within this much of a file's text.
inline constexpr size_t kHeadBytes = 256 * kKiB;

// The one that the options name, or 0. Throws kInvalidSpec.
char SeparatorOf(const CsvOptions& options);

// `head` is the file's first kHeadBytes of text, or all of it if that is less. Throws
// kUnsupportedDump where the header is not clear, and kInvalidSpec for options that do not fit.
Layout FindLayout(std::string_view head, std::string_view file, const CsvOptions& options,
                  const std::vector<TargetColumn>& table);

}  // namespace headroom::csv
