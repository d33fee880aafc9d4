#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace headroom::kube {

// A bearer token kept in a file that the kubelet replaces. It is safe for concurrent use.
class TokenFile {
 public:
  using Clock = std::function<std::chrono::steady_clock::time_point()>;

  // Throws if the file cannot be read.
  explicit TokenFile(std::filesystem::path path, Clock clock = std::chrono::steady_clock::now);

  // Returns the token as of at most a minute ago or, if the file is unreadable, the last one read.
  std::string Get();

  // Reads the file now. Returns true if the token has changed.
  bool Reload();

 private:
  const std::filesystem::path path_;
  const Clock clock_;
  std::mutex mutex_;
  std::string token_;
  std::chrono::steady_clock::time_point read_at_;
};

// Where the API server is, how to trust it, and who we are. Certificates and keys are PEM text.
struct Credentials {
  std::string server;
  std::string certificate_authority;  // If it is empty, the system's roots are trusted.
  bool skip_verification = false;
  std::string client_certificate;
  std::string client_key;
  std::string token;
  std::shared_ptr<TokenFile> token_file;  // It takes precedence over `token`.
};

// Returns the credentials of the pod's service account. Throws outside a pod.
Credentials InClusterCredentials();

// Returns the credentials of one context of a kubeconfig file, or of the current one if `context`
// is empty.
Credentials KubeconfigCredentials(const std::filesystem::path& path, const std::string& context);

}  // namespace headroom::kube
