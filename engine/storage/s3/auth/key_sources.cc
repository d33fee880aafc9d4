#include "engine/storage/s3/auth/key_sources.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/storage/s3/client/fault.h"

namespace headroom::s3 {
namespace {

constexpr std::chrono::seconds kTimeLimit(10);
// The token service refuses a good token when it cannot reach the issuer. These tries take 3 s.
constexpr int kTokenTries = 6;

[[noreturn]] void ThrowNoKeys(const Fault& fault, const std::string& message) {
  if (!fault.may_pass) throw Error(Reason::kStorageFailed, "{}", message);
  if (fault.is_answer) throw KeysDelayed(Reason::kStorageUnreachable, "{}", message);
  throw Error(Reason::kStorageUnreachable, "{}", message);
}

// Keys and tokens go into headers.
bool IsOneLine(const std::string& text) { return RE2::FullMatch(text, "[ -~]*"); }

IssuedKeys Checked(IssuedKeys keys, std::string_view origin, std::string_view fix) {
  const auto& [access, secret, token] = keys.credentials;
  if (access.empty() || secret.empty() || !IsOneLine(access + token)) {
    throw Error(Reason::kStorageFailed, "{} has no usable keys for S3; {}", origin, fix);
  }
  return keys;
}

std::string ReadToken(const std::string& file) {
  std::string token = ReadSmallFile(file).value_or("");
  if (token.empty() || !IsOneLine(token)) {
    throw Error(Reason::kStorageFailed,
                "cannot read a token from {}; check that it is there, and this user may read it",
                file);
  }
  return token;
}

class Fetcher {
 public:
  Fetcher(const Identity& identity, std::string_view region, Http& http, std::stop_token stop)
      : identity_(identity), region_(region), http_(http), stop_(std::move(stop)) {}

  IssuedKeys operator()(const Credentials& given) const { return {given}; }

  // The second names are those of TiDB Operator's Secrets.
  IssuedKeys operator()(const KeyFolder& folder) const {
    const auto read = [&](const char* name) {
      return ReadSmallFile(std::filesystem::path(folder.path) / name).value_or("");
    };
    return Checked(
        {{FirstOf({read("AWS_ACCESS_KEY_ID"), read("access_key")}),
          FirstOf({read("AWS_SECRET_ACCESS_KEY"), read("secret_key")}), read("AWS_SESSION_TOKEN")}},
        "the Secret or folder at " + folder.path,
        "give it AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }

  IssuedKeys operator()(const WebIdentity& web) const {
    return AskTokenService("AssumeRoleWithWebIdentity", web.role_arn,
                           {{"WebIdentityToken", ReadToken(web.token_file)}}, std::nullopt);
  }

  IssuedKeys operator()(const ContainerAgent& agent) const {
    const std::string token = agent.token_file.empty() ? agent.token : ReadToken(agent.token_file);
    Values headers;
    if (!token.empty()) headers["authorization"] = token;
    constexpr std::string_view kWho = "the container's credentials agent";
    return KeysInJson(AskAgent(kWho, "GET", agent.url, headers), kWho);
  }

  IssuedKeys operator()(const InstanceRole& instance) const {
    constexpr std::string_view kWho = "the instance metadata service";
    const std::string root = instance.service.ToUrl() + "latest/";
    const std::string token =
        AskAgent(kWho, "PUT", root + "api/token", {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}});
    const Values headers = {{"x-aws-ec2-metadata-token", std::string(Trim(token))}};
    const std::string roles = root + "meta-data/iam/security-credentials/";
    const std::string role = AskAgent(kWho, "GET", roles, headers);
    return KeysInJson(AskAgent(kWho, "GET", roles + Encode(Trim(role), "+=,@"), headers), kWho);
  }

  IssuedKeys Assume(const Role& role, const Credentials& caller) const {
    Values form;
    if (!role.external_id.empty()) form["ExternalId"] = role.external_id;
    return AskTokenService("AssumeRole", role.arn, form, caller);
  }

 private:
  IssuedKeys AskTokenService(const std::string& action, const std::string& role_arn, Values form,
                             const std::optional<Credentials>& caller) const {
    form.insert({{"Action", action},
                 {"Version", "2011-06-15"},
                 {"RoleArn", role_arn},
                 {"RoleSessionName", identity_.session_name}});
    const std::string body = EncodeQuery(form);
    const Address& service = identity_.token_service;
    Values headers = {{"content-type", "application/x-www-form-urlencoded"}};
    if (caller) {
      headers = SignedHeaders({"POST", service, {}, headers, Sha256Hex(body)}, *caller, region_,
                              "sts", std::time(nullptr));
    }
    const HttpRequest request{.method = "POST",
                              .url = service.ToUrl(),
                              .headers = headers,
                              .body = body,
                              .time_limit = kTimeLimit};
    HttpReply reply;
    std::optional<Fault> fault;
    for (int tries = 1;; ++tries) {
      reply = http_.Send(request, stop_);
      // A private store's authority need not have signed a public token service.
      if (reply.transfer_error == TransferError::kCertificate)
        reply = Http("").Send(request, stop_);
      fault = FindFault(reply, action + "Response");
      if (!fault || fault->code != "InvalidIdentityToken" || tries == kTokenTries) break;
      Sleep(RetryDelay(tries, 0), stop_);
    }
    if (fault) {
      const Credentials used = caller.value_or(Credentials());
      ThrowNoKeys(*fault,
                  fmt::format("cannot assume the role {} at {}: {}", role_arn, service.host,
                              fault->Explain({ValueOf(form, "WebIdentityToken"), used.session_token,
                                              used.secret_key, used.access_key})));
    }
    pugi::xml_document xml;
    xml.load_buffer(reply.body.data(), reply.body.size());
    const pugi::xml_node keys =
        xml.document_element().child((action + "Result").c_str()).child("Credentials");
    return Checked({{keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
                     keys.child_value("SessionToken")},
                    ParseTime(keys.child_value("Expiration"))},
                   "the answer of " + service.host, "check the token service's endpoint");
  }

  std::string AskAgent(std::string_view who, std::string_view method, const std::string& url,
                       const Values& headers) const {
    HttpReply reply = http_.Send({.method = method,
                                  .url = url,
                                  .headers = headers,
                                  .time_limit = kTimeLimit,
                                  .may_use_proxy = false},
                                 stop_);
    const auto fault = FindFault(reply);
    if (!fault) return std::move(reply.body);
    ThrowNoKeys(
        *fault,
        fmt::format(
            "cannot get keys for S3 from {}: {}; check that it has a role for this job", who,
            FirstOf({reply.complaint, fmt::format("it answers with status {}", reply.status)})));
  }

  static IssuedKeys KeysInJson(const std::string& text, std::string_view who) {
    const auto json = nlohmann::json::parse(text, nullptr, false);
    const auto field = [&](const char* name) {
      return json.contains(name) && json[name].is_string() ? json[name].get<std::string>() : "";
    };
    return Checked({{field("AccessKeyId"), field("SecretAccessKey"), field("Token")},
                    ParseTime(field("Expiration"))},
                   who, "check that it has a role for this job");
  }

  const Identity& identity_;
  std::string_view region_;
  Http& http_;
  std::stop_token stop_;
};

}  // namespace

IssuedKeys FetchKeys(const Identity& identity, std::string_view region, Http& http,
                     const std::stop_token& stop) {
  const Fetcher fetcher(identity, region, http, stop);
  IssuedKeys keys = std::visit(fetcher, identity.source);
  for (const Role& role : identity.roles) keys = fetcher.Assume(role, keys.credentials);
  return keys;
}

}  // namespace headroom::s3
