#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "operator/kube/transport.h"

namespace headroom::kube {

// Answers requests with plain text for as long as it lives. Handlers run on another thread.
class HttpServer {
 public:
  using Routes = std::map<std::string, std::function<Response()>>;

  // `address` is HOST:PORT, or :PORT for all addresses of both IP families. Throws if it cannot be
  // bound.
  HttpServer(const std::string& address, Routes routes);
  ~HttpServer();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace headroom::kube
