#include "operator/controller/objects/status_fields.h"

namespace headroom::controller {

using kube::Text;

std::optional<Time> ReadTime(const Json& json, std::string_view field) {
  return kube::ParseTime(Text(json, {field}));
}

Cause ReadCause(const Json& json) { return {Text(json, {"reason"}), Text(json, {"message"})}; }

Json Timestamp(std::optional<Time> time) {
  return time ? Json(kube::FormatTime(std::chrono::floor<std::chrono::seconds>(*time))) : Json();
}

Json Compact(const Json& object) {
  Json compact = Json::object();
  for (const auto& [field, value] : object.items()) {
    const bool blank = value.is_string() ? value.get<std::string>().empty() : value.empty();
    if (!blank) compact[field] = value;
  }
  return compact;
}

void Conditions::Add(std::string_view type, std::optional<bool> holds, const Cause& cause) {
  std::string value = "Unknown";
  if (holds) value = *holds ? "True" : "False";
  const Json& before = kube::Find(previous_, "type", type);
  const bool unchanged = Text(before, {"status"}) == value;
  list_.push_back({{"type", type},
                   {"status", value},
                   {"reason", cause.reason},
                   {"message", cause.message},
                   {"observedGeneration", generation_},
                   {"lastTransitionTime",
                    unchanged ? kube::At(before, {"lastTransitionTime"}) : Timestamp(now_)}});
}

}  // namespace headroom::controller
