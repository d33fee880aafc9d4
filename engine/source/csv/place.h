#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/row_values.h"

namespace headroom::csv {

// A line of a file, for error messages.
struct Place {
  std::string_view file;
  int64_t line = 1;

  template <typename... Args>
  [[noreturn]] void Fail(Reason reason, fmt::format_string<Args...> format, Args&&... args) const {
    throw Error(reason, "{}, line {}: {}", file, line,
                fmt::format(format, std::forward<Args>(args)...));
  }
};

// Returns a cell as a message shows it: in quotes, short, and with its control characters spelt
// out.
inline std::string Shown(std::string_view text) {
  return fmt::format("{:?}", Abbreviate(text, 60));
}

// Does the same for a cell that may be part of a row.
inline std::string ShownValue(std::string_view text) { return RowValue(Shown(text)); }

}  // namespace headroom::csv
