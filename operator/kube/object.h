#pragma once

#include <chrono>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

// These functions read API objects, in which almost any field may be absent.
namespace headroom::kube {

using Json = nlohmann::json;
using FieldPath = std::initializer_list<std::string_view>;
using Time = std::chrono::sys_time<std::chrono::microseconds>;

// Returns the value at `path`, or null. A loop over null runs zero times.
const Json& At(const Json& object, FieldPath path);

// Returns the string at `path`, or "".
std::string Text(const Json& object, FieldPath path);

// Returns the first element of `list` whose `field` is `value`, or null.
const Json& Find(const Json& list, std::string_view field, std::string_view value);

std::string Name(const Json& object);
std::string Namespace(const Json& object);
std::string Uid(const Json& object);
std::string ResourceVersion(const Json& object);
bool IsDeleting(const Json& object);
bool HasFinalizer(const Json& object, std::string_view name);

// Returns the condition `type` of the object's status if it has that `status`, or null.
const Json& ConditionIf(const Json& object, std::string_view type, std::string_view status);

// Returns the owner reference marked as controller, or null.
const Json& ControllerOf(const Json& object);

// Returns a LabelSelector object in the syntax of the `labelSelector` query parameter.
std::string FormatSelector(const Json& selector);

// Returns `time` in RFC 3339 form in UTC, with six fractional digits unless it is a whole second.
std::string FormatTime(Time time);
std::optional<Time> ParseTime(const std::string& text);

}  // namespace headroom::kube
