#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "operator/kube/transport.h"

struct mg_context;

namespace headroom::kube {

// Answers requests with plain text for as long as it lives. Handlers run on other threads.
class HttpServer {
 public:
  using Routes = std::map<std::string, std::function<Response()>>;

  // `address` is HOST:PORT, or :PORT for all addresses of both IP families. Throws if it cannot be
  // bound.
  HttpServer(const std::string& address, Routes routes);

 private:
  Routes routes_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace headroom::kube
