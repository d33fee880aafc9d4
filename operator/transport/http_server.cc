#include "operator/transport/http_server.h"

#include <civetweb.h>
#include <fmt/format.h>

#include <array>

namespace headroom::kube {
namespace {

int Answer(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const auto& routes = *static_cast<const HttpServer::Routes*>(request.user_data);
  Response response{404, "not found\n"};
  try {
    const auto route = routes.find(request.local_uri == nullptr ? "" : request.local_uri);
    if (route != routes.end()) response = route->second();
  } catch (const std::exception& error) {
    response = {500, error.what()};
  }
  const std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n"
      "Connection: close\r\n\r\n{}",
      response.status, mg_get_response_code_text(connection, response.status), response.body.size(),
      response.body);
  mg_write(connection, text.data(), text.size());
  return response.status;
}

}  // namespace

HttpServer::HttpServer(const std::string& address, Routes routes)
    : routes_(std::move(routes)), context_(nullptr, mg_stop) {
  const auto listen = [&](const std::string& port) {
    const mg_callbacks callbacks{.begin_request = Answer};
    // A caller that says nothing keeps one of the threads from the probes until it times out.
    std::array<const char*, 7> options = {"listening_ports",    port.c_str(), "num_threads", "16",
                                          "request_timeout_ms", "2000",       nullptr};
    context_.reset(mg_start(&callbacks, &routes_, options.data()));
    return context_ != nullptr;
  };
  // With a plus the port is for both families, which fails on a kernel without IPv6.
  const bool listens = address.starts_with(':')
                           ? listen("+" + address.substr(1)) || listen(address.substr(1))
                           : listen(address);
  if (!listens) throw std::runtime_error("cannot listen on " + address);
}

}  // namespace headroom::kube
