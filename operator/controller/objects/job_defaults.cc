#include "operator/controller/objects/job_defaults.h"

#include "engine/base/error.h"
#include "engine/sizing/quantity.h"
#include "jobs/protocol/field_reader.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Json;

constexpr std::array kBounds = {"limits", "requests"};

}  // namespace

Json ParseJobDefaults(const std::string& text) {
  Json defaults = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!defaults.is_object()) throw Error(Reason::kInvalidSpec, "must be a JSON object");
  for (const auto& [field, value] : defaults.items()) {
    if ((field != "resources" && field != "pod") || !value.is_object()) {
      throw Error(Reason::kInvalidSpec, "takes only the objects resources and pod, not {}", field);
    }
  }
  const FieldReader resources(&At(defaults, {"resources"}), "resources");
  const auto limit = resources["limits"]["memory"].Size();
  const auto request = resources["requests"]["memory"].Size();
  const auto cores = [&](const char* bound) {
    return resources[bound]["cpu"].Parsed(ParseMillicores, "a quantity");
  };
  const auto most_cores = cores("limits");
  if ((limit && request > limit) || (cores("requests") > most_cores && most_cores)) {
    throw Error(Reason::kInvalidSpec, "a request must not exceed its limit");
  }
  return defaults;
}

Json WithJobDefaults(const Json& spec, Json defaults) {
  if (defaults.empty()) return spec;
  for (const char* given : kBounds) {
    for (const auto& [name, amount] : At(spec, {"resources", given}).items()) {
      for (const char* bound : kBounds) {
        if (At(defaults, {"resources", bound}).contains(name)) {
          defaults["resources"][bound].erase(name);
        }
      }
    }
  }
  defaults.merge_patch(spec);
  return defaults;
}

}  // namespace headroom::controller
