#include <cpprest/http_client.h>
#include <pplx/threadpool.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "operator/kube/transport.h"

namespace headroom::kube {
namespace {

namespace http = web::http;
namespace ssl = boost::asio::ssl;

constexpr size_t kChunkBytes = 64 << 10;

// The default pool has 40 threads. Ours only shuttle bytes: callers block on their own.
void StartIoThreads() {
  static std::once_flag once;
  std::call_once(once, [] { crossplat::threadpool::initialize_with_threads(4); });
}

void LoadCertificates(const Credentials& credentials, ssl::context& context) {
  if (!credentials.certificate_authority.empty()) {
    // The store is a fresh one, so that the system's roots cannot vouch for the API server.
    SSL_CTX_set_cert_store(context.native_handle(), X509_STORE_new());
    context.add_certificate_authority(boost::asio::buffer(credentials.certificate_authority));
  }
  if (!credentials.client_certificate.empty()) {
    context.use_certificate_chain(boost::asio::buffer(credentials.client_certificate));
    context.use_private_key(boost::asio::buffer(credentials.client_key), ssl::context::pem);
  }
}

http::client::http_client MakeHttpClient(const Credentials& credentials,
                                         std::chrono::seconds idle_timeout) {
  http::client::http_client_config config;
  config.set_timeout(idle_timeout);
  config.set_validate_certificates(!credentials.skip_verification);
  config.set_ssl_context_callback(
      [credentials](ssl::context& context) { LoadCertificates(credentials, context); });
  return {credentials.server, config};
}

http::http_request ToHttpRequest(const Request& request) {
  web::uri_builder uri;
  uri.set_path(request.path, /*do_encoding=*/true);
  for (const auto& [name, value] : request.query) {
    uri.append_query(name + "=" + web::uri::encode_data_string(value));
  }
  http::http_request result(request.method);
  result.set_request_uri(uri.to_uri());
  result.headers().add("User-Agent", "headroom-operator/" HEADROOM_VERSION);
  if (!request.token.empty()) result.headers().add("Authorization", "Bearer " + request.token);
  if (!request.body.empty()) result.set_body(request.body, "application/json");
  return result;
}

Response ReadResponse(const http::http_response& answer) {
  const std::vector<unsigned char> body = answer.extract_vector().get();
  Response response{.status = answer.status_code(), .body = {body.begin(), body.end()}};
  if (int seconds = 0; answer.headers().match("Retry-After", seconds)) {
    response.retry_after = std::chrono::seconds(seconds);
  }
  return response;
}

class RestTransport final : public Transport {
 public:
  RestTransport(const Credentials& credentials, std::chrono::seconds request_timeout)
      : server_(credentials.server),
        requests_(MakeHttpClient(credentials, request_timeout)),
        streams_(MakeHttpClient(credentials, kStreamIdleTimeout)) {}

  Response Send(const Request& request) override {
    return Translated(
        [&] { return ReadResponse(requests_.request(ToHttpRequest(request)).get()); });
  }

  Response Stream(const Request& request, const std::stop_token& stop,
                  const ChunkHandler& on_chunk) override {
    const pplx::cancellation_token_source cancellation;
    const std::stop_callback on_stop(stop, [&] { cancellation.cancel(); });
    try {
      const http::http_response answer = Translated(
          [&] { return streams_.request(ToHttpRequest(request), cancellation.get_token()).get(); });
      if (answer.status_code() != http::status_codes::OK) {
        return Translated([&] { return ReadResponse(answer); });
      }
      Drain(answer, on_chunk);
    } catch (...) {
      // Otherwise the library would go on buffering a stream that nobody reads.
      cancellation.cancel();
      if (!stop.stop_requested()) throw;
    }
    return {.status = http::status_codes::OK};
  }

 private:
  // The library throws several unrelated types: its own, Boost's and the task runtime's.
  template <typename Call>
  auto Translated(const Call& call) const -> decltype(call()) {
    try {
      return call();
    } catch (const std::exception& error) {
      std::string message = server_ + ": " + error.what();
      if (message.find("SSL handshake") != std::string::npos) {
        message += " (check the certificate authority, and that the certificate names this host)";
      }
      throw TransportError(message);
    }
  }

  void Drain(const http::http_response& answer, const ChunkHandler& on_chunk) const {
    auto body = answer.body().streambuf();
    std::string chunk(kChunkBytes, '\0');
    // getn() waits until it has all it was asked for, so ask only for what has arrived.
    const auto read = [&] {
      const size_t wanted = std::clamp<size_t>(body.in_avail(), 1, chunk.size());
      return body.getn(reinterpret_cast<uint8_t*>(chunk.data()), wanted).get();
    };
    while (const size_t size = Translated(read)) on_chunk({chunk.data(), size});
  }

  const std::string server_;
  http::client::http_client requests_;
  http::client::http_client streams_;
};

}  // namespace

std::unique_ptr<Transport> Connect(const Credentials& credentials,
                                   std::chrono::seconds request_timeout) {
  StartIoThreads();
  try {
    ssl::context trial(ssl::context::tls_client);
    LoadCertificates(credentials, trial);
  } catch (const std::exception& error) {
    throw std::runtime_error("a certificate or key for " + credentials.server +
                             " is not valid PEM: " + error.what());
  }
  return std::make_unique<RestTransport>(credentials, request_timeout);
}

}  // namespace headroom::kube
