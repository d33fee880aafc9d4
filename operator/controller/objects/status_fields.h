#pragma once

// These helpers read and write the status of every kind of resource.

#include <optional>
#include <string>
#include <vector>

#include "engine/base/enum_names.h"
#include "operator/kube/object.h"

namespace headroom::controller {

using kube::Json;
using kube::Time;

// A cause has one CamelCase word for programs and a sentence for people.
struct Cause {
  std::string reason;
  std::string message;

  bool operator==(const Cause&) const = default;
};

template <typename T>
std::optional<T> ReadOptional(const Json& json, std::string_view field) {
  const Json& value = kube::At(json, {field});
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

template <typename T>
std::vector<T> ReadList(const Json& json, std::string_view field) {
  return ReadOptional<std::vector<T>>(json, field).value_or(std::vector<T>());
}

std::optional<Time> ReadTime(const Json& json, std::string_view field);
Cause ReadCause(const Json& json);

// Each of these gives null for an absent value, which Compact() then leaves out.
template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
template <typename Enum>
Json NameOrNull(std::optional<Enum> value) {
  return value ? Json(NameOf(*value)) : Json();
}
Json Timestamp(std::optional<Time> time);  // It is exact to the second.

// Returns `object` without the fields that are null or empty.
Json Compact(const Json& object);

// A status's list of conditions. Each keeps its transition time for as long as it keeps its value.
class Conditions {
 public:
  // `previous` is the whole stored status, and must outlive this.
  Conditions(const Json& previous, int64_t generation, Time now)
      : previous_(kube::At(previous, {"conditions"})), generation_(generation), now_(now) {}

  // Adds a condition, whose status is Unknown if `holds` is empty.
  void Add(std::string_view type, std::optional<bool> holds, const Cause& cause);
  const Json& json() const { return list_; }

 private:
  const Json& previous_;
  int64_t generation_;
  Time now_;
  Json list_ = Json::array();
};

}  // namespace headroom::controller
