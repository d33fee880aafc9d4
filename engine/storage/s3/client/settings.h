#pragma once

// These say where a bucket is and how its objects are to be stored. They do no I/O.

#include "engine/storage/s3/auth/aws_environment.h"

namespace headroom::s3 {

// Where to send a request.
struct Address {
  std::string scheme;
  std::string host;  // It includes the port, if one was given.
  std::string path;  // It is percent-encoded.

  std::string ToUrl() const { return scheme + "://" + host + path; }
};

// Parses an endpoint. Throws kInvalidSpec, naming `what`, unless `text` is http(s)://HOST[:PORT].
Address ParseEndpoint(const std::string& text, std::string_view what);

// Returns the domain of AWS's own endpoints in that region.
std::string_view DomainOf(std::string_view region);

struct Settings {
  std::string bucket;
  std::optional<Address> endpoint;  // It is empty for AWS's own endpoints.
  std::string region;
  // Whether an option set the region. If not, the bucket's own region replaces it.
  bool region_is_stated = false;
  bool path_style = false;
  bool accelerate = false;
  std::string ca_file;
  Values new_object_headers;  // The headers for encryption and the ACL.
  std::string storage_class;

  // Returns the address of `key`. An empty key means the bucket itself.
  Address AddressOf(std::string_view key, std::string_view in_region) const;
};

// Returns the settings. An option overrides a variable, which overrides the profile. Throws
// kInvalidSpec.
Settings ResolveSettings(const Url& url, const AwsEnvironment& environment);

bool IsRegionName(const std::string& text);

}  // namespace headroom::s3
