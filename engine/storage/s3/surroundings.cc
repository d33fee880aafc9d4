#include "engine/storage/s3/surroundings.h"

#include <re2/re2.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>

#include "engine/base/error.h"
#include "engine/base/units.h"

namespace headroom::s3 {

Surroundings ReadSurroundings() {
  Surroundings found;
  std::string home;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string name;
    std::string value;
    if (!RE2::FullMatch(*entry, R"((AWS_\w+|HOME)=\s*(.*\S)\s*)", &name, &value)) continue;
    (name == "HOME" ? home : found.variables[name]) = value;
  }
  for (const auto& [variable, name] : {std::pair("AWS_CONFIG_FILE", "config"),
                                       std::pair("AWS_SHARED_CREDENTIALS_FILE", "credentials")}) {
    const std::string path = FirstOf({ValueOf(found.variables, variable), home + "/.aws/" + name});
    ParseProfiles(ReadSmallFile(path).value_or(""), found.profiles);
  }
  return found;
}

void ParseProfiles(std::string_view text, Profiles& profiles) {
  static const RE2 kSection(R"(\s*\[\s*(?:profile\s+)?([^\]]*?)\s*\].*)");
  static const RE2 kSetting(R"(\s*(\w+)\s*=\s*(.*?)(?:\s+[#;].*)?\s*)");
  std::istringstream lines{std::string(text)};
  Values* profile = nullptr;
  for (std::string line, name, value; std::getline(lines, line);) {
    if (RE2::FullMatch(line, kSection, &name)) {
      profile = &profiles[name];
    } else if (profile != nullptr && RE2::FullMatch(line, kSetting, &name, &value)) {
      (*profile)[ToLower(name)] = value;
    }
  }
}

std::string ProfileName(const Values& options, const Surroundings& surroundings) {
  return FirstOf(
      {ValueOf(options, "profile"), ValueOf(surroundings.variables, "AWS_PROFILE"), "default"});
}

std::optional<std::string> ReadSmallFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4 * kKiB> block{}; file && std::ssize(text) <= kMiB;) {
    file.read(block.data(), block.size());
    text.append(block.data(), file.gcount());
  }
  if (!file.eof()) return std::nullopt;
  return std::string(Trim(std::string_view{text}.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)));
}

std::string FirstOf(std::initializer_list<std::string> choices) {
  for (const std::string& choice : choices) {
    if (!choice.empty()) return choice;
  }
  return "";
}

std::optional<bool> SwitchOf(const Values& options, std::string_view name) {
  const std::string value = ToLower(ValueOf(options, name));
  if (value.empty()) return std::nullopt;
  if (value == "true" || value == "t" || value == "1") return true;
  if (value == "false" || value == "f" || value == "0") return false;
  throw Error(Reason::kInvalidSpec, "the S3 option {} must be true or false", name);
}

}  // namespace headroom::s3
