#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/enum_names.h"
#include "engine/base/units.h"

namespace headroom {

// Reads one field of a user's JSON document. Each accessor is empty where the field is absent or
// null, and throws kInvalidSpec, naming the field's path, where it has the wrong form. The document
// must outlive the reader.
class FieldReader {
 public:
  FieldReader(const nlohmann::json* value, std::string path);

  FieldReader operator[](std::string_view key) const;
  bool present() const { return value_ != nullptr; }
  bool is_null() const { return is_null_; }  // Its key is there, with no value.
  const FieldReader& Required() const;
  const FieldReader& AllowOnly(const std::vector<std::string_view>& keys) const;

  // Numbers and booleans count as their text, since YAML makes them of unquoted words.
  std::optional<std::string> Text() const;
  std::optional<bool> Boolean() const;
  std::optional<int> Integer(int least, int most) const;
  std::optional<Bytes> Size() const;
  std::vector<FieldReader> Items() const;
  std::map<std::string, std::string> TextMap() const;

  // `parse` returns an empty optional for bad text, which `expected` then describes.
  template <typename Parse>
  auto Parsed(Parse parse, std::string_view expected) const -> decltype(parse("")) {
    const auto text = Text();
    if (!text) return std::nullopt;
    const auto value = parse(*text);
    if (!value) Reject(expected);
    return value;
  }

  template <typename Enum>
  std::optional<Enum> Choice() const {
    return Parsed(ParseEnum<Enum>, "one of " + ChoicesOf<Enum>());
  }
  template <typename Enum>
  Enum Choice(Enum fallback) const {
    return Choice<Enum>().value_or(fallback);
  }

  [[noreturn]] void Reject(std::string_view expected) const;

 private:
  bool is_null_;
  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace headroom
