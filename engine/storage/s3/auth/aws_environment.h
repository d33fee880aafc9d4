#pragma once

// These functions read what AWS's tools take from the environment and from the files in ~/.aws.

#include <filesystem>
#include <optional>

#include "engine/storage/s3/url.h"

namespace headroom::s3 {

using Profiles = std::map<std::string, Values, std::less<>>;

struct AwsEnvironment {
  Values variables;  // The variables that start with AWS_ and are not empty.
  Profiles profiles;
};

AwsEnvironment ReadAwsEnvironment();

// Adds the text of a config or credentials file. Later values replace earlier ones. It does no I/O.
void ParseProfiles(std::string_view text, Profiles& profiles);

// Returns the profile that the options or the variables ask for, or "default".
std::string ProfileName(const Values& options, const AwsEnvironment& environment);

// Returns the file's text without a byte-order mark or surrounding white space. Returns nothing if
// it cannot be read or is over 1 MiB.
std::optional<std::string> ReadSmallFile(const std::filesystem::path& path);

// Returns the first choice that is not empty, or "".
std::string FirstOf(std::initializer_list<std::string> choices);

// Returns the value of a boolean option, if it is set. Throws kInvalidSpec if it is neither true
// nor false.
std::optional<bool> SwitchOf(const Values& options, std::string_view name);

}  // namespace headroom::s3
