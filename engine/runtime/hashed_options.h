#pragma once

// These functions spell the options that tell one run from another. Stored dumps and checkpoints
// hold hashes of the text, so no spelling may change.

#include <string>

#include "engine/base/option_table.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// Returns the kHashed options that are not at their defaults, such as " content Data users".
template <HasOptionTable Options>
std::string HashedOptions(const Options& options);

namespace internal {

template <typename Value>
std::string Spell(std::string_view field, const Value& value) {
  if constexpr (HasOptionTable<Value>) {
    return HashedOptions(value);
  } else if constexpr (std::is_same_v<Value, bool>) {
    return fmt::format(" {}{}", field, value ? "" : " off");
  } else if constexpr (NamedEnum<Value>) {
    return fmt::format(" {} {}", field, NameOf(value));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return fmt::format(" {} {}", field, QuoteName(value));
  } else if constexpr (std::is_same_v<Value, RowRule> || std::is_same_v<Value, RenameRule>) {
    const auto& [first, second] = value;
    return fmt::format(" {} {}", field, QuoteNames({first, second}));
  } else if constexpr (std::is_same_v<Value, MaskRule>) {
    return Spell(field, value.tables) + Spell("columns", value.columns) + Spell("as", value.kind) +
           Spell("value", value.value);
  } else if constexpr (std::is_same_v<Value, std::chrono::seconds>) {
    return Spell(field, value.count());
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Spell(field, *value) : "";
  } else if constexpr (requires { value.begin(); }) {
    std::string text;
    for (const auto& item : value) text += Spell(field, item);
    return text;
  } else {
    return fmt::format(" {} {}", field, value);
  }
}

}  // namespace internal

// Returns whether the option of that row is not at its default.
template <typename Options, typename Value>
bool IsSet(const Options& options, const Option<Options, Value>& option) {
  return internal::Spell(option.field, options.*option.member) !=
         internal::Spell(option.field, Options().*option.member);
}

template <HasOptionTable Options>
std::string HashedOptions(const Options& options) {
  std::string text;
  ForEachOption<Options>([&](const auto& option) {
    if (option.hashing == Hashing::kHashed && IsSet(options, option))
      text += internal::Spell(option.field, options.*option.member);
  });
  return text;
}

}  // namespace headroom
