#pragma once

// What AWS's tools take from the environment and from the files in ~/.aws.

#include <filesystem>
#include <optional>

#include "engine/storage/s3/url.h"

namespace headroom::s3 {

using Profiles = std::map<std::string, Values, std::less<>>;

struct AwsEnvironment {
  Values variables;  // Those that start with AWS_ and are not empty.
  Profiles profiles;
};

AwsEnvironment ReadAwsEnvironment();

// Adds the text of a config or credentials file. Later values replace earlier ones. Pure.
void ParseProfiles(std::string_view text, Profiles& profiles);

// The one that the options or the variables ask for, or "default".
std::string ProfileName(const Values& options, const AwsEnvironment& environment);

// Without a UTF-8 mark and the white space around it. Empty if it cannot be read, or is over 1 MiB.
std::optional<std::string> ReadSmallFile(const std::filesystem::path& path);

// The first that is not empty, if any.
std::string FirstOf(std::initializer_list<std::string> choices);

// An option that is true or false. Throws kInvalidSpec if it is neither.
std::optional<bool> SwitchOf(const Values& options, std::string_view name);

}  // namespace headroom::s3
