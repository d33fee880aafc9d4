#include "operator/kube/object.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <vector>

namespace headroom::kube {
namespace {

const Json& Null() {
  static const Json kNull;
  return kNull;
}

std::string FormatRequirement(const Json& requirement) {
  std::string key = Text(requirement, {"key"});
  const std::string test = Text(requirement, {"operator"});
  if (test == "Exists") return key;
  if (test == "DoesNotExist") return "!" + key;
  const auto values = requirement.value("values", std::vector<std::string>());
  return fmt::format("{} {} ({})", key, test == "In" ? "in" : "notin", fmt::join(values, ","));
}

}  // namespace

const Json& At(const Json& object, FieldPath path) {
  const Json* current = &object;
  for (const std::string_view field : path) {
    const auto found = current->find(field);
    if (found == current->end()) return Null();
    current = &*found;
  }
  return *current;
}

std::string Text(const Json& object, FieldPath path) {
  const Json& value = At(object, path);
  return value.is_string() ? value.get<std::string>() : "";
}

const Json& Find(const Json& list, std::string_view field, std::string_view value) {
  for (const Json& element : list) {
    if (Text(element, {field}) == value) return element;
  }
  return Null();
}

std::string Name(const Json& object) { return Text(object, {"metadata", "name"}); }
std::string Namespace(const Json& object) { return Text(object, {"metadata", "namespace"}); }
std::string Uid(const Json& object) { return Text(object, {"metadata", "uid"}); }

std::string ResourceVersion(const Json& object) {
  return Text(object, {"metadata", "resourceVersion"});
}

bool IsDeleting(const Json& object) {
  return !At(object, {"metadata", "deletionTimestamp"}).is_null();
}

bool HasFinalizer(const Json& object, std::string_view name) {
  const Json& finalizers = At(object, {"metadata", "finalizers"});
  return std::find(finalizers.begin(), finalizers.end(), Json(name)) != finalizers.end();
}

const Json& ConditionIf(const Json& object, std::string_view type, std::string_view status) {
  const Json& condition = Find(At(object, {"status", "conditions"}), "type", type);
  return Text(condition, {"status"}) == status ? condition : Null();
}

const Json& ControllerOf(const Json& object) {
  for (const Json& owner : At(object, {"metadata", "ownerReferences"})) {
    if (At(owner, {"controller"}) == true) return owner;
  }
  return Null();
}

std::string FormatSelector(const Json& selector) {
  std::vector<std::string> terms;
  for (const auto& [key, value] : At(selector, {"matchLabels"}).items()) {
    terms.push_back(key + "=" + value.get<std::string>());
  }
  for (const Json& requirement : At(selector, {"matchExpressions"})) {
    terms.push_back(FormatRequirement(requirement));
  }
  return fmt::format("{}", fmt::join(terms, ","));
}

std::string FormatTime(Time time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::string fraction = time == whole ? "" : fmt::format(".{:06}", (time - whole).count());
  return fmt::format("{:%FT%T}{}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(whole)),
                     fraction);
}

std::optional<Time> ParseTime(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return std::nullopt;
  Time time{std::chrono::seconds(timegm(&fields))};
  if (*rest == '.') {
    std::chrono::microseconds place(100'000);
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest, place /= 10) time += place * (*rest - '0');
  }
  if (std::string_view(rest) != "Z") return std::nullopt;
  return time;
}

}  // namespace headroom::kube
