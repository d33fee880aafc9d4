#include "engine/storage/s3/client/settings.h"

#include <re2/re2.h>

#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

Values NewObjectHeaders(const Values& options) {
  const std::string key = ValueOf(options, "sse-kms-key-id");
  const std::string sse = FirstOf({ValueOf(options, "sse"), key.empty() ? "" : "aws:kms"});
  if (!RE2::FullMatch(sse, "|AES256|aws:kms|aws:kms:dsse")) {
    throw Error(Reason::kInvalidSpec, "the S3 option sse must be AES256, aws:kms or aws:kms:dsse");
  }
  if (sse == "AES256" && !key.empty()) {
    throw Error(Reason::kInvalidSpec, "a KMS key has no use with sse AES256; use aws:kms");
  }
  Values headers = {{"x-amz-server-side-encryption", sse},
                    {"x-amz-server-side-encryption-aws-kms-key-id", key},
                    {"x-amz-acl", ValueOf(options, "acl")}};
  std::erase_if(headers, [](const auto& header) { return header.second.empty(); });
  return headers;
}

// Few stores but AWS have a host name for each bucket, and some have nothing else.
bool PrefersPathStyle(const Settings& settings, const std::string& provider) {
  if (RE2::FullMatch(provider, "alibaba|netease|tencent")) return false;
  return settings.endpoint || !RE2::FullMatch(settings.bucket, "[a-z0-9-]+");
}

}  // namespace

Address ParseEndpoint(const std::string& text, std::string_view what) {
  Address address{.path = "/"};
  if (!RE2::FullMatch(text, R"((https?)://((?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?)/?)",
                      &address.scheme, &address.host)) {
    throw Error(Reason::kInvalidSpec,
                "{} must be http:// or https://, a host and at most a port, such as "
                "http://minio:9000",
                what);
  }
  return address;
}

std::string_view DomainOf(std::string_view region) {
  return region.starts_with("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

Address Settings::AddressOf(std::string_view key, std::string_view in_region) const {
  Address address = endpoint.value_or(
      Address{"https", accelerate ? "s3-accelerate.amazonaws.com"
                                  : fmt::format("s3.{}.{}", in_region, DomainOf(in_region))});
  address.path = "/" + Encode(key, "/");
  if (path_style) {
    address.path = "/" + bucket + (key.empty() ? "" : address.path);
  } else {
    address.host = bucket + "." + address.host;
  }
  return address;
}

Settings ResolveSettings(const Url& url, const AwsEnvironment& environment) {
  const auto option = [&](std::string_view name) { return ValueOf(url.options, name); };
  const auto variable = [&](std::string_view name) { return ValueOf(environment.variables, name); };
  const auto profile = [&](std::string_view name) {
    const auto found = environment.profiles.find(ProfileName(url.options, environment));
    return found == environment.profiles.end() ? "" : ValueOf(found->second, name);
  };

  Settings settings{
      .bucket = url.bucket,
      .region = FirstOf({option("region"), variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"),
                         profile("region"), "us-east-1"}),
      .region_is_stated = url.options.contains("region"),
      .accelerate = SwitchOf(url.options, "use-accelerate-endpoint").value_or(false),
      .ca_file = FirstOf({option("ca"), variable("AWS_CA_BUNDLE"), profile("ca_bundle")}),
      .new_object_headers = NewObjectHeaders(url.options),
      .storage_class = option("storage-class")};
  if (!IsRegionName(settings.region)) {
    throw Error(Reason::kInvalidSpec, "the S3 region must be a name such as us-east-1");
  }
  const std::string endpoint = FirstOf({option("endpoint"), variable("AWS_ENDPOINT_URL_S3"),
                                        variable("AWS_ENDPOINT_URL"), profile("endpoint_url")});
  if (!endpoint.empty()) settings.endpoint = ParseEndpoint(endpoint, "the S3 endpoint");
  settings.path_style =
      !settings.accelerate && SwitchOf(url.options, "force-path-style")
                                  .value_or(PrefersPathStyle(settings, option("provider")));
  return settings;
}

bool IsRegionName(const std::string& text) { return RE2::FullMatch(text, R"([\w-]{1,64})"); }

}  // namespace headroom::s3
