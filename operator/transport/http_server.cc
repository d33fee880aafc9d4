// This uses Beast, because cpprestsdk's listener takes no IPv6 address.

#include "operator/transport/http_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <thread>

namespace headroom::kube {
namespace {

namespace beast = boost::beast;
using Tcp = boost::asio::ip::tcp;

// One request and its answer. Beast bounds the header, and a body is refused.
struct Exchange {
  beast::tcp_stream stream;
  beast::flat_buffer buffer;
  beast::http::request<beast::http::empty_body> request;
  beast::http::response<beast::http::string_body> response;
};

Response Route(const HttpServer::Routes& routes, const std::string& target) try {
  const auto route = routes.find(target.substr(0, target.find('?')));
  return route == routes.end() ? Response{404, "not found\n"} : route->second();
} catch (const std::exception& error) {
  return {500, error.what()};
}

void Serve(const HttpServer::Routes& routes, Tcp::socket socket) {
  const auto exchange = std::make_shared<Exchange>(Exchange{beast::tcp_stream(std::move(socket))});
  exchange->stream.expires_after(std::chrono::seconds(30));
  const auto answer = [&routes, exchange](beast::error_code error, size_t /*bytes*/) {
    if (error) return;
    Response found = Route(routes, exchange->request.target().to_string());
    auto& response = exchange->response;
    response.result(found.status);
    response.set(beast::http::field::content_type, "text/plain; charset=utf-8");
    response.keep_alive(false);
    response.body() = std::move(found.body);
    response.prepare_payload();
    beast::http::async_write(exchange->stream, response, [exchange](beast::error_code, size_t) {});
  };
  beast::http::async_read(exchange->stream, exchange->buffer, exchange->request, answer);
}

}  // namespace

class HttpServer::Listener {
 public:
  Listener(const std::string& address, Routes routes) : routes_(std::move(routes)) {
    const size_t colon = address.rfind(':');
    std::string host = address.substr(0, colon);
    std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
    if (host.empty()) {
      beast::error_code no_ipv6;
      Tcp::socket(context_).open(Tcp::v6(), no_ipv6);
      host = no_ipv6 ? "0.0.0.0" : "::";
    }
    const Tcp::endpoint local =
        *Tcp::resolver(context_).resolve(host, address.substr(colon + 1), {}).begin();
    acceptor_.open(local.protocol());
    acceptor_.set_option(Tcp::acceptor::reuse_address(true));
    if (local.address().is_v6()) acceptor_.set_option(boost::asio::ip::v6_only(false));
    acceptor_.bind(local);
    acceptor_.listen();
    Accept();
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback on_stop(stop, [this] { context_.stop(); });
      context_.run();
    });
  }

 private:
  void Accept() {
    acceptor_.async_accept([this](beast::error_code error, Tcp::socket socket) {
      if (!error) Serve(routes_, std::move(socket));
      Accept();
    });
  }

  const Routes routes_;
  boost::asio::io_context context_;
  Tcp::acceptor acceptor_{context_};
  std::jthread thread_;
};

HttpServer::HttpServer(const std::string& address, Routes routes) {
  try {
    listener_ = std::make_unique<Listener>(address, std::move(routes));
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot listen on " + address + ": " + error.what());
  }
}

HttpServer::~HttpServer() = default;

}  // namespace headroom::kube
