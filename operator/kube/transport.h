#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

#include "operator/kube/credentials.h"

// This is the operator's HTTP client. rest_transport.cc is the only file that sees
// cpprestsdk.
namespace headroom::kube {

using Query = std::map<std::string, std::string>;

struct Request {
  std::string method = "GET";
  std::string path;
  Query query;       // It is not yet encoded.
  std::string body;  // It is JSON.
  std::string token;
};

struct Response {
  int status = 0;
  std::string body;
  std::optional<std::chrono::seconds> retry_after;
};

// The error for a request that got no complete answer. A write may have been applied all the same.
class TransportError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Holds the connections to one API server. It is safe for concurrent use. Calls block, and throw
// TransportError.
class Transport {
 public:
  using ChunkHandler = std::function<void(std::string_view)>;

  // A stream that is silent for this long counts as broken. Nothing else would show that, since
  // cpprestsdk sets no TCP keepalive.
  static constexpr std::chrono::seconds kStreamIdleTimeout{90};

  virtual ~Transport() = default;

  virtual Response Send(const Request& request) = 0;

  // Passes the body of a 200 answer to `on_chunk` as it arrives, until it ends or `stop` is
  // requested. The body of any other answer is returned.
  virtual Response Stream(const Request& request, const std::stop_token& stop,
                          const ChunkHandler& on_chunk) = 0;
};

// Returns a transport to the API server. Its Send() gives up on an answer that is silent for
// `request_timeout`.
std::unique_ptr<Transport> Connect(const Credentials& credentials,
                                   std::chrono::seconds request_timeout = std::chrono::seconds(30));

}  // namespace headroom::kube
