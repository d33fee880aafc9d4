#include "engine/storage/s3/auth/aws_environment.h"

#include <re2/re2.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "engine/base/error.h"
#include "engine/base/ini.h"
#include "engine/base/units.h"

namespace headroom::s3 {

AwsEnvironment ReadAwsEnvironment() {
  AwsEnvironment found;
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
  ForEachIniEntry(text, [&](const IniEntry& entry) {
    if (entry.section.empty() || !entry.value) return;
    std::string profile(entry.section);
    std::string value(*entry.value);
    RE2::Replace(&profile, R"(^profile\s+)", "");
    RE2::Replace(&value, R"(\s+[#;].*)", "");
    profiles[profile][entry.key] = value;
  });
}

std::string ProfileName(const Values& options, const AwsEnvironment& environment) {
  return FirstOf(
      {ValueOf(options, "profile"), ValueOf(environment.variables, "AWS_PROFILE"), "default"});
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
