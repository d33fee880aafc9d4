#include "engine/storage/s3/url.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>

#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

constexpr std::string_view kScheme = "s3://";

// These are Dumpling's options, and then three of our own.
constexpr auto kOptions =
    Spellings("endpoint", "region", "force-path-style", "use-accelerate-endpoint", "provider",
              "storage-class", "sse", "sse-kms-key-id", "acl", "object-lock-enabled", "access-key",
              "secret-access-key", "session-token", "profile", "role-arn", "external-id", "ca",
              "credentials-dir", "instance-role");

const RE2& KeyPattern() {
  static const RE2 kPattern(R"((?i)(?:access[-_]key|session[-_]token)=([^&\s]*))");
  return kPattern;
}

void AddOption(std::string_view pair, Values& options) {
  const size_t equals = pair.find('=');
  std::string name = ToLower(pair.substr(0, equals));
  std::ranges::replace(name, '_', '-');
  if (equals == std::string_view::npos || !RE2::FullMatch(name, "[a-z.-]{1,32}")) {
    throw Error(Reason::kInvalidSpec,
                "the S3 URL has an option that is not NAME=VALUE; write an & in a value as %26");
  }
  if (std::ranges::find(kOptions, name) == kOptions.end()) {
    throw Error(Reason::kInvalidSpec, "the S3 URL has the unknown option {}; use one of {}", name,
                fmt::join(kOptions, ", "));
  }
  const std::string value = Decode(pair.substr(equals + 1));
  if (std::ranges::any_of(value, [](unsigned char c) { return c < ' '; })) {
    throw Error(Reason::kInvalidSpec, "the S3 option {} holds a line break; remove it", name);
  }
  if (!value.empty()) options.emplace(name, value);
}

}  // namespace

std::string ValueOf(const Values& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second;
}

bool IsUrl(std::string_view location) {
  // With a slash too few it is still meant as one, and must not become a folder named after its
  // keys.
  return EqualsIgnoringCase(location.substr(0, 4), kScheme.substr(0, 4));
}

Url ParseUrl(std::string_view text) {
  text = EqualsIgnoringCase(text.substr(0, kScheme.size()), kScheme) ? text.substr(kScheme.size())
                                                                     : "";
  const std::string_view place = text.substr(0, text.find('?'));
  Url url{.bucket = std::string(place.substr(0, place.find('/')))};
  if (!RE2::FullMatch(url.bucket, "[A-Za-z0-9][A-Za-z0-9._-]{0,254}")) {
    throw Error(Reason::kInvalidSpec,
                "the S3 URL does not start with a bucket's name; write "
                "s3://BUCKET/PREFIX?endpoint=http://HOST:PORT");
  }
  url.path = Decode(place.substr(url.bucket.size()));
  url.path.erase(0, url.path.find_first_not_of('/'));
  if (RE2::PartialMatch(url.path, KeyPattern())) {
    throw Error(Reason::kInvalidSpec,
                "the S3 URL has keys in its path; put a ? before its options");
  }
  if (RE2::PartialMatch(url.path, R"((^|/)\.\.?(/|$))")) {
    throw Error(Reason::kInvalidSpec, R"(an S3 prefix cannot have "." or ".." as a part)");
  }
  for (std::string_view rest = text.substr(place.size()); !rest.empty();) {
    rest.remove_prefix(1);
    const std::string_view pair = rest.substr(0, rest.find('&'));
    if (!pair.empty()) AddOption(pair, url.options);
    rest.remove_prefix(pair.size());
  }
  return url;
}

std::string FormatUrl(const Url& url) {
  return fmt::format("{}{}/{}?{}", kScheme, url.bucket, Encode(url.path, "/"),
                     EncodeQuery(url.options));
}

void HideKeys(std::span<char> text) {
  re2::StringPiece rest(text.data(), text.size());
  for (re2::StringPiece key; RE2::FindAndConsume(&rest, KeyPattern(), &key);) {
    std::ranges::fill(text.subspan(key.data() - text.data(), key.size()), 'x');
  }
}

std::string Encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                          (c >= '0' && c <= '9') || Contains("-._~", {&c, 1}) ||
                          Contains(keep, {&c, 1});
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string Decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool is_escape = text[i] == '%' && i + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

std::string EncodeQuery(const Values& query) {
  std::string encoded;
  for (const auto& [name, value] : query) {
    encoded += fmt::format("{}{}={}", encoded.empty() ? "" : "&", Encode(name), Encode(value));
  }
  return encoded;
}

}  // namespace headroom::s3
