#pragma once

#include <chrono>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

// Reading API objects, in which almost any field may be absent.
namespace headroom::kube {

using Json = nlohmann::json;
using FieldPath = std::initializer_list<std::string_view>;
using Time = std::chrono::sys_time<std::chrono::microseconds>;

// The value at `path`, or null. A loop over null runs zero times.
const Json& At(const Json& object, FieldPath path);

// The string at `path`, or "".
std::string Text(const Json& object, FieldPath path);

// The first element of `list` whose `field` is `value`, or null.
const Json& Find(const Json& list, std::string_view field, std::string_view value);

std::string Name(const Json& object);
std::string Namespace(const Json& object);
std::string Uid(const Json& object);
std::string ResourceVersion(const Json& object);
bool IsDeleting(const Json& object);

// The condition `type` of the object's status if it has that `status`, or null.
const Json& ConditionIf(const Json& object, std::string_view type, std::string_view status);

// The owner reference marked as controller, or null.
const Json& ControllerOf(const Json& object);

// A LabelSelector object in the syntax of the `labelSelector` query parameter.
std::string FormatSelector(const Json& selector);

// RFC 3339 in UTC, with six fractional digits unless `time` is a whole second.
std::string FormatTime(Time time);
std::optional<Time> ParseTime(const std::string& text);

}  // namespace headroom::kube
