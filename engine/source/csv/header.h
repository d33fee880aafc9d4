#pragma once

// These functions find a file's separator and header. They do no I/O.

#include <string_view>
#include <vector>

#include "engine/source/csv/layout.h"

namespace headroom::csv {

// The header must end within this much of a file's text.
inline constexpr size_t kHeadBytes = 256 * kKiB;

// Returns the separator that the options name, or 0 if they name none. Throws kInvalidSpec.
char SeparatorOf(const CsvOptions& options);

// Returns the file's layout. `head` is the file's first kHeadBytes of text, or all of it if that is
// less. Throws kUnsupportedDump where the header is not clear, and kInvalidSpec for options that do
// not fit.
Layout FindLayout(std::string_view head, std::string_view file, const CsvOptions& options,
                  const std::vector<TargetColumn>& table);

}  // namespace headroom::csv
