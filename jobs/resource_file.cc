#include "jobs/resource_file.h"

#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "engine/base/error.h"
#include "jobs/protocol/field_reader.h"

namespace headroom {
namespace {

constexpr std::string_view kApiVersion = "headroom.dev/v1alpha1";
constexpr int kDeepestYaml = 32;

// Scalars stay text, which FieldReader converts as each field needs. `room` counts down, because
// aliases can make a small file endless.
// NOLINTNEXTLINE(misc-no-recursion): bounded by kDeepestYaml.
nlohmann::json YamlToJson(const YAML::Node& node, int depth, Bytes& room) {
  room -= 32 + (node.IsScalar() ? std::ssize(node.Scalar()) : 0);
  if (depth > kDeepestYaml || room < 0) {
    throw Error(Reason::kInvalidSpec,
                "it passes the limit of {} levels, or of 4 MiB with its aliases expanded",
                kDeepestYaml);
  }
  if (node.IsScalar()) return node.Scalar();
  if (node.IsNull()) return nullptr;
  auto json = node.IsMap() ? nlohmann::json::object() : nlohmann::json::array();
  for (const auto& item : node) {
    if (node.IsSequence()) {
      // Unquoted, the rule !shop.tmp is a tag on an empty value.
      if (item.Tag().size() > 1 && item.Tag()[0] == '!') {
        throw Error(Reason::kInvalidSpec, "line {}: put quotes around a value that starts with !",
                    item.Mark().line + 1);
      }
      json.push_back(YamlToJson(item, depth + 1, room));
      continue;
    }
    const std::string& key = item.first.Scalar();
    room -= std::ssize(key);
    if (json.contains(key)) {
      throw Error(Reason::kInvalidSpec, "line {}: {} is given twice", item.first.Mark().line + 1,
                  Abbreviate(key, 64));
    }
    json[key] = YamlToJson(item.second, depth + 1, room);
  }
  return json;
}

Resource ResourceIn(const std::string& text) {
  std::vector<nlohmann::json> found;
  Bytes room = 4 * kMiB;
  for (const YAML::Node& node : YAML::LoadAll(text)) {
    if (node.IsMap() && node["apiVersion"] && node["apiVersion"].Scalar() == kApiVersion) {
      found.push_back(YamlToJson(node, 0, room));
    }
  }
  if (found.size() != 1) {
    throw Error(Reason::kInvalidSpec, "it holds {} with apiVersion {}, and must hold exactly one",
                Count(std::ssize(found), "resource"), kApiVersion);
  }
  const FieldReader resource(found.data(), "");
  const JobKind kind = resource["kind"].Required().Choice(JobKind::kDump);
  resource["spec"].Required();
  JobSpec spec = ParseSpec(kind, found[0].at("spec"));
  return {{resource["metadata"]["namespace"].Text().value_or("default"),
           resource["metadata"]["name"].Required().Text().value_or(""), spec.run_id},
          spec};
}

}  // namespace

Resource ParseResource(const std::string& text, const std::string& file) {
  try {
    return ResourceIn(text);
  } catch (const YAML::Exception& error) {
    throw Error(Reason::kInvalidSpec, "{}, line {}: this is not valid YAML: {}", file,
                error.mark.line + 1, error.msg);
  } catch (const Error& error) {
    throw Error(error.reason(), "{}: {}", file, error.what());
  }
}

}  // namespace headroom
