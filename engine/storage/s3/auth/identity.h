#pragma once

// These types say where the keys come from. Nothing here does I/O.

#include <variant>
#include <vector>

#include "engine/storage/s3/client/signature.h"

namespace headroom::s3 {

struct Role {
  std::string arn;
  std::string external_id;
};

// A folder with a file for each key, as a mounted Secret has.
struct KeyFolder {
  std::string path;
};

struct WebIdentity {
  std::string role_arn;
  std::string token_file;
};

// The agent of ECS or of EKS Pod Identity.
struct ContainerAgent {
  std::string url;
  std::string token;
  std::string token_file;
};

// EC2's instance metadata service.
struct InstanceRole {
  Address service;
};

struct Identity {
  std::variant<Credentials, KeyFolder, WebIdentity, ContainerAgent, InstanceRole> source;
  std::vector<Role> roles;  // The roles to assume in turn, starting with the source's keys.
  Address token_service;
  std::string session_name;
};

// Chooses the source of the keys. Options come first, and then the order is that of AWS's tools;
// but the instance metadata service is never tried unasked. Throws kInvalidSpec if there are no
// keys.
Identity ChooseIdentity(const Values& options, const AwsEnvironment& environment,
                        std::string_view region);

}  // namespace headroom::s3
