#include "jobs/protocol/field_reader.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "engine/base/error.h"
#include "engine/sizing/quantity.h"

namespace headroom {

FieldReader::FieldReader(const nlohmann::json* value, std::string path)
    : is_null_(value != nullptr && value->is_null()),
      value_(is_null_ ? nullptr : value),
      path_(std::move(path)) {}

FieldReader FieldReader::operator[](std::string_view key) const {
  if (present() && !value_->is_object()) Reject("a mapping");
  const nlohmann::json* child = nullptr;
  if (present() && value_->contains(key)) child = &value_->at(std::string(key));
  return {child, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key)};
}

const FieldReader& FieldReader::Required() const {
  if (!present()) throw Error(Reason::kInvalidSpec, "{} is required", path_);
  return *this;
}

const FieldReader& FieldReader::AllowOnly(const std::vector<std::string_view>& keys) const {
  if (!present()) return *this;
  if (!value_->is_object()) Reject("a mapping");
  for (const auto& item : value_->items()) {
    if (std::ranges::find(keys, item.key()) == keys.end()) {
      throw Error(Reason::kInvalidSpec, "{} has no field \"{}\"; its fields are {}", path_,
                  Abbreviate(item.key(), 64), fmt::join(keys, ", "));
    }
  }
  return *this;
}

std::optional<std::string> FieldReader::Text() const {
  if (!present()) return std::nullopt;
  if (value_->is_structured()) Reject("a single value");
  return value_->is_string() ? value_->get<std::string>() : value_->dump();
}

std::optional<bool> FieldReader::Boolean() const {
  const auto parse = [](std::string_view text) -> std::optional<bool> {
    if (EqualsIgnoringCase(text, "true")) return true;
    if (EqualsIgnoringCase(text, "false")) return false;
    return std::nullopt;
  };
  return Parsed(parse, "true or false");
}

std::optional<int> FieldReader::Integer(int least, int most) const {
  const auto parse = [&](std::string_view text) -> std::optional<int> {
    const auto number = ParseInteger(text);
    if (!number || *number < least || *number > most) return std::nullopt;
    return static_cast<int>(*number);
  };
  return Parsed(parse, fmt::format("a whole number from {} to {}", least, most));
}

std::optional<Bytes> FieldReader::Size() const {
  return Parsed(ParseBytes, "a quantity such as 256Mi or 16Gi");
}

std::vector<FieldReader> FieldReader::Items() const {
  std::vector<FieldReader> items;
  if (!present()) return items;
  if (!value_->is_array()) Reject("a list");
  for (const auto& item : *value_) {
    items.emplace_back(&item, fmt::format("{}[{}]", path_, items.size()));
  }
  return items;
}

std::map<std::string, std::string> FieldReader::TextMap() const {
  std::map<std::string, std::string> map;
  if (!present()) return map;
  if (!value_->is_object()) Reject("a mapping");
  for (const auto& item : value_->items()) {
    map[item.key()] = (*this)[item.key()].Required().Text().value_or("");
  }
  return map;
}

void FieldReader::Reject(std::string_view expected) const {
  const std::string found =
      present() && value_->is_primitive()
          ? ", not " +
                Abbreviate(value_->dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
                           64)
          : "";
  throw Error(Reason::kInvalidSpec, "{} must be {}{}", path_, expected, found);
}

}  // namespace headroom
