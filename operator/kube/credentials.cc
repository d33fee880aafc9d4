#include "operator/kube/credentials.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <yaml-cpp/yaml.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

namespace headroom::kube {
namespace {

namespace fs = std::filesystem;

constexpr auto kTokenMaxAge = std::chrono::minutes(1);
constexpr std::string_view kServiceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount";

std::string ReadWhole(const fs::path& path) {
  std::ifstream file(path);
  if (!file) throw std::system_error(errno, std::generic_category(), "reading " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string ReadToken(const fs::path& path) {
  std::string token = ReadWhole(path);
  token.erase(token.find_last_not_of(" \r\n") + 1);
  if (token.empty()) throw std::runtime_error(path.string() + " holds no token");
  return token;
}

// Returns the `kind` ("cluster", "user" or "context") of that name.
YAML::Node NamedEntry(const YAML::Node& config, const std::string& kind, const std::string& name) {
  for (const YAML::Node& entry : config[kind + "s"]) {
    if (entry["name"].as<std::string>("") == name) return entry[kind];
  }
  throw std::runtime_error(fmt::format("it has no {} named '{}'", kind, name));
}

// Returns the PEM text given inline as `field`-data, or as a path relative to the kubeconfig.
std::string PemField(const YAML::Node& entry, const std::string& field, const fs::path& folder) {
  if (const YAML::Node data = entry[field + "-data"]) {
    const std::vector<unsigned char> bytes = YAML::DecodeBase64(data.as<std::string>());
    if (bytes.empty()) throw std::runtime_error(field + "-data is not base64");
    return {bytes.begin(), bytes.end()};
  }
  if (const YAML::Node path = entry[field]) return ReadWhole(folder / path.as<std::string>());
  return "";
}

Credentials ReadContext(const YAML::Node& config, const std::string& name, const fs::path& folder) {
  const YAML::Node context = NamedEntry(config, "context", name);
  const YAML::Node cluster = NamedEntry(config, "cluster", context["cluster"].as<std::string>(""));
  const YAML::Node user = NamedEntry(config, "user", context["user"].as<std::string>(""));
  if (user["exec"] || user["auth-provider"]) {
    throw std::runtime_error(
        "credential plugins are not supported; use a token (kubectl create token) or a client "
        "certificate");
  }
  for (const char* field : {"proxy-url", "tls-server-name"}) {
    if (!cluster[field].as<std::string>("").empty())
      throw std::runtime_error(fmt::format("{} is not supported; name the server itself", field));
  }
  Credentials credentials{
      .server = cluster["server"].as<std::string>(""),
      .certificate_authority = PemField(cluster, "certificate-authority", folder),
      .skip_verification = cluster["insecure-skip-tls-verify"].as<bool>(false),
      .client_certificate = PemField(user, "client-certificate", folder),
      .client_key = PemField(user, "client-key", folder),
      .token = user["token"].as<std::string>("")};
  if (credentials.server.empty()) throw std::runtime_error("its cluster names no server");
  if (const YAML::Node path = user["tokenFile"]) {
    credentials.token_file = std::make_shared<TokenFile>(folder / path.as<std::string>());
  }
  return credentials;
}

}  // namespace

TokenFile::TokenFile(fs::path path, Clock clock)
    : path_(std::move(path)),
      clock_(std::move(clock)),
      token_(ReadToken(path_)),
      read_at_(clock_()) {}

std::string TokenFile::Get() {
  {
    const std::lock_guard lock(mutex_);
    if (clock_() - read_at_ < kTokenMaxAge) return token_;
  }
  Reload();
  const std::lock_guard lock(mutex_);
  return token_;
}

bool TokenFile::Reload() {
  const std::lock_guard lock(mutex_);
  read_at_ = clock_();
  try {
    const std::string previous = std::exchange(token_, ReadToken(path_));
    return token_ != previous;
  } catch (const std::runtime_error& error) {
    spdlog::warn("keeping the previous API token: {}", error.what());
    return false;
  }
}

Credentials InClusterCredentials() {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) {
    throw std::runtime_error("not running in a pod; name a cluster with --kubeconfig");
  }
  // cpprestsdk cannot resolve a bracketed IPv6 address.
  const bool ipv6 = std::string_view(host).find(':') != std::string_view::npos;
  const fs::path folder = kServiceAccountDir;
  return {.server = fmt::format("https://{}:{}", ipv6 ? "kubernetes.default.svc" : host, port),
          .certificate_authority = ReadWhole(folder / "ca.crt"),
          .token_file = std::make_shared<TokenFile>(folder / "token")};
}

Credentials KubeconfigCredentials(const fs::path& path, const std::string& context) {
  try {
    const YAML::Node config = YAML::Load(ReadWhole(path));
    return ReadContext(config,
                       context.empty() ? config["current-context"].as<std::string>("") : context,
                       path.parent_path());
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("cannot use the kubeconfig {}: {}", path.string(), error.what()));
  }
}

}  // namespace headroom::kube
