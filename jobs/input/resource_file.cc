#include "jobs/input/resource_file.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "engine/base/error.h"
#include "jobs/protocol/field_reader.h"

namespace headroom {
namespace {

constexpr std::string_view kApiVersion = "headroom.dev/v1alpha1";
constexpr int kDeepestYaml = 32;
constexpr std::string_view kNoBreakSpace = "\u00A0";

// Refuses what an editor or a web page puts into a value unseen, and YAML would keep.
const std::string& TextOf(const YAML::Node& scalar) {
  const std::string& text = scalar.Scalar();
  const auto refuse = [&](std::string_view problem) {
    throw Error(Reason::kInvalidSpec, "line {}: {}", scalar.Mark().line + 1, problem);
  };
  if (!IsUtf8(text)) refuse("the text is not valid UTF-8; save the file as that");
  if (scalar.Tag() != "?") return text;  // It is in quotes.
  if (text.starts_with("“") || text.starts_with("‘") || text.starts_with("„"))
    refuse("a value has curly quotes; type straight ones");
  if (text.starts_with(kNoBreakSpace) || text.ends_with(kNoBreakSpace))
    refuse("a name or a value has a no-break space beside it; type a plain one");
  return text;
}

// Returns the likely cause of a syntax error, as the end of its message. It quotes no text, since
// the file may also hold a Secret.
std::string HintFor(const std::string& text) {
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::string_view cause;
    if (line.starts_with("```")) cause = "is a Markdown fence; delete it";
    if (Contains(line, kNoBreakSpace)) cause = "has a no-break space; type a plain one";
    if (Contains(line.substr(0, line.find_first_not_of(" \t")), "\t"))
      cause = "is indented with a tab; use spaces";
    if (!cause.empty()) return fmt::format("; line {} {}", number, cause);
  }
  return "";
}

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
  if (node.IsScalar()) return TextOf(node);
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
    const std::string& key = TextOf(item.first);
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
  // A field of the spec that has lost its indent would otherwise be ignored.
  FieldReader(found.data(), "the resource")
      .AllowOnly({"apiVersion", "kind", "metadata", "spec", "status"});
  const FieldReader resource(found.data(), "");
  const bool is_schedule = EqualsIgnoringCase(resource["kind"].Text().value_or(""), "Schedule");
  const FieldReader job = is_schedule ? resource["spec"]["template"].Required() : resource;
  const JobKind kind = job["kind"].Required().Choice(JobKind::kDump);
  job["spec"].Required();
  JobSpec spec =
      ParseSpec(kind, (is_schedule ? found[0].at("spec").at("template") : found[0]).at("spec"));
  return {{resource["metadata"]["namespace"].Text().value_or("default"),
           resource["metadata"]["name"].Required().Text().value_or(""), spec.run_id},
          spec,
          is_schedule};
}

MaskOptions MaskRulesIn(const std::string& text) {
  std::vector<YAML::Node> documents = YAML::LoadAll(text);
  while (!documents.empty() && documents.back().IsNull()) documents.pop_back();
  Bytes room = 4 * kMiB;
  if (documents.size() != 1 || !documents.front().IsMap())
    throw Error(Reason::kInvalidSpec, "it must be one YAML document that begins with \"rules:\"");
  return ParseMaskRules(YamlToJson(documents.front(), 0, room));
}

// Returns what `read` makes of the text, and adds the file's name to its errors.
template <typename Read>
auto ReadYaml(const std::string& text, const std::string& file, const Read& read) {
  // yaml-cpp takes no lone CR for a line's end. Text with a NUL is UTF-16, which it decodes.
  std::string lines = text;
  if (text.find_first_of({'\n', '\0'}) == std::string::npos)
    std::ranges::replace(lines, '\r', '\n');
  try {
    return read(lines);
  } catch (const YAML::Exception& error) {
    throw Error(Reason::kInvalidSpec, "{}, line {}: this is not valid YAML: {}{}", file,
                error.mark.line + 1, error.msg, HintFor(lines));
  } catch (const Error& error) {
    throw Error(error.reason(), "{}: {}", file, error.what());
  }
}

}  // namespace

Resource ParseResource(const std::string& text, const std::string& file) {
  return ReadYaml(text, file, ResourceIn);
}

MaskOptions ParseMaskFile(const std::string& text, const std::string& file) {
  return ReadYaml(text, file, MaskRulesIn);
}

}  // namespace headroom
