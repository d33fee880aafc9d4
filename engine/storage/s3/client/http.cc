#include "engine/storage/s3/client/http.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "engine/base/clock.h"
#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kSilentSeconds = 30;
constexpr size_t kMostHeaders = 200;

struct Exchange {
  const HttpRequest& request;
  const std::stop_token& stop;
  HttpReply reply;
};

size_t OnHeader(char* data, size_t /*one*/, size_t size, void* state) {
  Values& headers = static_cast<Exchange*>(state)->reply.headers;
  const std::string_view line(data, size);
  // The headers so far were a proxy's, or those of "100 Continue".
  if (line.starts_with("HTTP/")) headers.clear();
  if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
    headers[ToLower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
  }
  return headers.size() > kMostHeaders ? 0 : size;
}

size_t OnBody(char* data, size_t /*one*/, size_t size, void* state) {
  auto& [request, stop, reply] = *static_cast<Exchange*>(state);
  if (std::ssize(reply.body) + static_cast<Bytes>(size) > request.longest_reply) return 0;
  if (reply.body.empty()) {
    const Bytes announced =
        ParseInteger(ValueOf(reply.headers, "content-length")).value_or(request.longest_reply);
    reply.body.reserve(std::clamp<Bytes>(announced, 0, request.longest_reply));
  }
  reply.body.append(data, size);
  return size;
}

int OnProgress(void* state, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
               curl_off_t /*sent*/) {
  return static_cast<Exchange*>(state)->stop.stop_requested() ? 1 : 0;
}

int OnSend(void* state, char* /*peer*/, char* /*local*/, int /*peer_port*/, int /*local_port*/) {
  ++static_cast<Exchange*>(state)->reply.sends;
  return CURL_PREREQFUNC_OK;
}

// The kernel would take a second copy of most of a part, and a cgroup counts that against the job.
int OnSocket(void* /*state*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  constexpr int kMostUnsent = 128 * kKiB;
  setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMostUnsent, sizeof kMostUnsent);
  return CURL_SOCKOPT_OK;
}

TransferError TransferErrorOf(CURLcode code) {
  switch (code) {
    case CURLE_OK:
      return TransferError::kNone;
    case CURLE_WRITE_ERROR:
      return TransferError::kTooLong;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return TransferError::kCertificate;
    default:
      return TransferError::kNetwork;
  }
}

void Describe(CURL* curl, const HttpRequest& request) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, std::string(request.method).c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.method == "PUT" || request.method == "POST") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(request.body)});
  }
  if (!request.may_use_proxy) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "headroom/" HEADROOM_VERSION);
  // HTTP/2 has buffers of its own, of up to 32 MiB.
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, OnSocket);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, long{request.time_limit.count()});
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
}

}  // namespace

std::optional<std::time_t> HttpReply::TimeIn(std::string_view header) const {
  const std::time_t time = curl_getdate(ValueOf(headers, header).c_str(), nullptr);
  return time < 0 ? std::nullopt : std::optional(time);
}

std::optional<std::time_t> ParseTime(std::string text) {
  RE2::Replace(&text, R"(\.\d+)", "");
  std::tm time{};
  if (strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S%z", &time) == nullptr) return std::nullopt;
  const long offset = time.tm_gmtoff;
  return timegm(&time) - offset;
}

HttpReply Http::Send(const HttpRequest& request, const std::stop_token& stop) {
  ThrowIfStopped(stop);
  Handle handle = TakeHandle();
  CURL* curl = handle.get();
  Describe(curl, request);
  if (!ca_file_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file_.c_str());

  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : request.headers) {
    headers.reset(curl_slist_append(headers.release(), fmt::format("{}: {}", name, value).c_str()));
  }
  Exchange exchange{request, stop};
  std::array<char, CURL_ERROR_SIZE> complaint{};
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, complaint.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, OnHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, OnBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, OnProgress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, OnSend);
  curl_easy_setopt(curl, CURLOPT_PREREQDATA, &exchange);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(curl);
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  exchange.reply.status = static_cast<int>(status);
  exchange.reply.transfer_error = TransferErrorOf(code);
  if (code != CURLE_OK) {
    exchange.reply.complaint = complaint[0] != '\0' ? complaint.data() : curl_easy_strerror(code);
  }
  curl_easy_reset(curl);  // It keeps its connection.
  {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(handle));
  }
  if (code != CURLE_OK) ThrowIfStopped(stop);
  return std::move(exchange.reply);
}

Http::Handle Http::TakeHandle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

}  // namespace headroom::s3
