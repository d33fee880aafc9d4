#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace headroom::kube {

// A bearer token kept in a file that the kubelet replaces. Thread-safe.
class TokenFile {
 public:
  using Clock = std::function<std::chrono::steady_clock::time_point()>;

  // Throws if the file cannot be read.
  explicit TokenFile(std::filesystem::path path, Clock clock = std::chrono::steady_clock::now);

  // The token as of at most a minute ago. If the file is unreadable, the last one read.
  std::string Get();

  // Reads the file now. True if it holds another token than before.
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
  std::string certificate_authority;  // Empty: the system's roots.
  bool skip_verification = false;
  std::string client_certificate;
  std::string client_key;
  std::string token;
  std::shared_ptr<TokenFile> token_file;  // Takes precedence over `token`.
};

// The pod's service account. Throws outside a pod.
Credentials InClusterCredentials();

// One context of a kubeconfig file; the current one if `context` is empty.
Credentials KubeconfigCredentials(const std::filesystem::path& path, const std::string& context);

}  // namespace headroom::kube
