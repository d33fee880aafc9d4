#pragma once

// Where a bucket is and how its objects are to be stored. Pure.

#include "engine/storage/s3/auth/aws_environment.h"

namespace headroom::s3 {

// Where to send a request.
struct Address {
  std::string scheme;
  std::string host;  // With its port, if one was given.
  std::string path;  // Encoded.

  std::string ToUrl() const { return scheme + "://" + host + path; }
};

// Throws kInvalidSpec, naming `what`, unless it is http(s)://HOST[:PORT].
Address ParseEndpoint(const std::string& text, std::string_view what);

// Of AWS's own endpoints in that region.
std::string_view DomainOf(std::string_view region);

struct Settings {
  std::string bucket;
  std::optional<Address> endpoint;  // Empty for AWS's own.
  std::string region;
  bool region_is_stated = false;  // By an option. Any other gives way to the bucket's own.
  bool path_style = false;
  bool accelerate = false;
  std::string ca_file;
  Values new_object_headers;  // Encryption and ACL.
  std::string storage_class;

  // An empty key is the bucket itself.
  Address AddressOf(std::string_view key, std::string_view in_region) const;
};

// An option comes before a variable, and that before the profile. Throws kInvalidSpec.
Settings ResolveSettings(const Url& url, const AwsEnvironment& environment);

bool IsRegionName(const std::string& text);

}  // namespace headroom::s3
