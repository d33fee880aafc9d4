#pragma once

// A URL has the form s3://bucket/prefix?option=value, as Dumpling and Lightning take it. A URL may
// hold keys, so no error repeats it. Nothing here does I/O.

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace headroom::s3 {

// Options, headers, variables and the like.
using Values = std::map<std::string, std::string, std::less<>>;

// Returns the value of `name`, or "" if there is none.
std::string ValueOf(const Values& values, std::string_view name);

struct Url {
  std::string bucket;
  std::string path;  // It is decoded, and has no slash at its start.
  Values options;
};

bool IsUrl(std::string_view location);

// Throws kInvalidSpec, also for an option that it does not know.
Url ParseUrl(std::string_view text);
std::string FormatUrl(const Url& url);

// Overwrites the keys of any URL in the text.
void HideKeys(std::span<char> text);

// Percent-encodes all but the unreserved characters and those in `keep`.
std::string Encode(std::string_view text, std::string_view keep = "");
// Decodes percent-encoding. A plus sign stays a plus sign, since people paste secret keys that hold
// them.
std::string Decode(std::string_view text);
// Returns a query such as "a=1&b=2", in the order that a signature needs.
std::string EncodeQuery(const Values& query);

}  // namespace headroom::s3
