#pragma once

// s3://bucket/prefix?option=value, as Dumpling and Lightning take it. A URL may hold keys, so no
// error repeats it. Pure.

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace headroom::s3 {

// Options, headers, variables and the like.
using Values = std::map<std::string, std::string, std::less<>>;

// Empty if there is none.
std::string ValueOf(const Values& values, std::string_view name);

struct Url {
  std::string bucket;
  std::string path;  // Decoded, with no slash at its start.
  Values options;
};

bool IsUrl(std::string_view location);

// Throws kInvalidSpec, also for an option that it does not know.
Url ParseUrl(std::string_view text);
std::string FormatUrl(const Url& url);

// Overwrites the keys of any URL in the text.
void HideKeys(std::span<char> text);

// Percent-encoding of all but unreserved characters and those to `keep`.
std::string Encode(std::string_view text, std::string_view keep = "");
// A plus sign stays one, since secret keys have them and people paste those as they are.
std::string Decode(std::string_view text);
// "a=1&b=2", in the order that a signature needs.
std::string EncodeQuery(const Values& query);

}  // namespace headroom::s3
