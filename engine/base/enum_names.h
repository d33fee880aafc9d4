#pragma once

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/text.h"

namespace headroom {

// An enum gets its public spellings from a function beside it, `EnumNames(TheEnum)`, which lists
// them in the order of the values.
template <typename... Names>
constexpr std::array<std::string_view, sizeof...(Names)> Spellings(Names... names) {
  return {names...};
}

template <typename Enum>
constexpr std::string_view NameOf(Enum value) {
  return EnumNames(value).at(static_cast<size_t>(value));
}

// Returns the value that `text` names, if any. It ignores letter case: flags say `replace` where
// fields say `Replace`.
template <typename Enum>
std::optional<Enum> ParseEnum(std::string_view text) {
  constexpr auto kNames = EnumNames(Enum{});
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (EqualsIgnoringCase(kNames[i], text)) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

// Returns the enum's names as a list, such as "sql, csv".
template <typename Enum>
std::string ChoicesOf() {
  return fmt::format("{}", fmt::join(EnumNames(Enum{}), ", "));
}

}  // namespace headroom
