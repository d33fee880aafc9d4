#include "engine/storage/s3/auth/identity.h"

#include <re2/re2.h>

#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

constexpr size_t kLongestRoleChain = 8;

std::optional<Credentials> KeysIn(const Values& values, std::string_view access,
                                  std::string_view secret, std::string_view token) {
  Credentials keys{ValueOf(values, access), ValueOf(values, secret), ValueOf(values, token)};
  if (keys.access_key.empty() != keys.secret_key.empty()) {
    throw Error(Reason::kInvalidSpec, "{} and {} must be given together", access, secret);
  }
  return keys.access_key.empty() ? std::nullopt : std::optional(keys);
}

// Returns nothing if the profile says nothing about keys.
std::optional<Identity> FromProfile(const Profiles& profiles, std::string name) {
  for (std::vector<Role> roles; roles.size() < kLongestRoleChain;) {
    const auto found = profiles.find(name);
    if (found == profiles.end()) {
      if (name == "default" && roles.empty()) return std::nullopt;
      throw Error(Reason::kInvalidSpec,
                  "the AWS profile {} is in neither the credentials file nor the config file",
                  name);
    }
    const Values& profile = found->second;
    const Role role{ValueOf(profile, "role_arn"), ValueOf(profile, "external_id")};
    if (const std::string file = ValueOf(profile, "web_identity_token_file"); !file.empty()) {
      return Identity{WebIdentity{role.arn, file}, roles};
    }
    if (!role.arn.empty()) roles.insert(roles.begin(), role);
    const std::string source = ValueOf(profile, "source_profile");
    if (!role.arn.empty() && !source.empty() && source != name) {
      name = source;
      continue;
    }
    if (const auto keys =
            KeysIn(profile, "aws_access_key_id", "aws_secret_access_key", "aws_session_token")) {
      return Identity{*keys, roles};
    }
    if (roles.empty() && !profile.contains("credential_process") &&
        !profile.contains("sso_account_id")) {
      return std::nullopt;
    }
    throw Error(Reason::kInvalidSpec,
                "the AWS profile {0} gets its keys in a way that Headroom lacks; put them in the "
                "environment, with: aws configure export-credentials --profile {0} --format env",
                name);
  }
  throw Error(Reason::kInvalidSpec, "the AWS profile {} is its own source_profile in the end",
              name);
}

std::optional<ContainerAgent> AgentIn(const Values& variables) {
  const std::string relative = ValueOf(variables, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string url = relative.empty()
                              ? ValueOf(variables, "AWS_CONTAINER_CREDENTIALS_FULL_URI")
                              : "http://169.254.170.2" + relative;
  if (url.empty()) return std::nullopt;
  // This is AWS's rule, which keeps the token and the keys from crossing a network in the clear.
  if (!RE2::FullMatch(url, R"(https://.+|http://(localhost|127(\.\d+){3}|\[::1\]|)"
                           R"(169\.254\.170\.23?|\[fd00:ec2::23\])(:\d+)?(/.*)?)")) {
    throw Error(Reason::kInvalidSpec,
                "the container credentials' URI must be https://, or lead to this machine or to "
                "the agent of ECS or EKS");
  }
  return ContainerAgent{url, ValueOf(variables, "AWS_CONTAINER_AUTHORIZATION_TOKEN"),
                        ValueOf(variables, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")};
}

Identity ChooseSource(const Values& options, const AwsEnvironment& environment) {
  const Values& variables = environment.variables;
  if (const auto keys = KeysIn(options, "access-key", "secret-access-key", "session-token"))
    return {*keys};
  if (options.contains("credentials-dir")) return {KeyFolder{ValueOf(options, "credentials-dir")}};
  if (SwitchOf(options, "instance-role").value_or(false)) {
    constexpr std::string_view kVariable = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
    return {InstanceRole{ParseEndpoint(
        FirstOf({ValueOf(variables, kVariable), "http://169.254.169.254"}), kVariable)}};
  }
  if (!options.contains("profile")) {
    if (const auto keys =
            KeysIn(variables, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")) {
      return {*keys};
    }
    const WebIdentity web{ValueOf(variables, "AWS_ROLE_ARN"),
                          ValueOf(variables, "AWS_WEB_IDENTITY_TOKEN_FILE")};
    if (!web.token_file.empty()) return {web};
  }
  if (auto identity = FromProfile(environment.profiles, ProfileName(options, environment)))
    return *std::move(identity);
  if (const auto agent = AgentIn(variables)) return {*agent};
  throw Error(Reason::kInvalidSpec,
              "there are no keys for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use "
              "--s3.profile or --s3.instance-role. In a resource, set s3.secretRef, or a "
              "pod.serviceAccountName that has a role");
}

}  // namespace

Identity ChooseIdentity(const Values& options, const AwsEnvironment& environment,
                        std::string_view region) {
  const Values& variables = environment.variables;
  Identity identity = ChooseSource(options, environment);
  if (const auto* web = std::get_if<WebIdentity>(&identity.source);
      web != nullptr && web->role_arn.empty()) {
    throw Error(Reason::kInvalidSpec, "a web identity token needs a role; set AWS_ROLE_ARN");
  }
  if (options.contains("role-arn"))
    identity.roles.push_back({ValueOf(options, "role-arn"), ValueOf(options, "external-id")});
  identity.token_service = ParseEndpoint(
      FirstOf({ValueOf(variables, "AWS_ENDPOINT_URL_STS"), ValueOf(variables, "AWS_ENDPOINT_URL"),
               fmt::format("https://sts.{}.{}", region, DomainOf(region))}),
      "the token service's endpoint");
  identity.session_name = FirstOf({ValueOf(variables, "AWS_ROLE_SESSION_NAME"), "headroom"});
  return identity;
}

}  // namespace headroom::s3
