#pragma once

#include <chrono>
#include <ctime>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "engine/base/units.h"
#include "engine/storage/s3/url.h"

namespace headroom::s3 {

struct HttpRequest {
  std::string_view method;
  std::string url;
  Values headers;
  std::string_view body;
  Bytes longest_reply = 64 * kKiB;
  std::chrono::seconds time_limit{0};  // With none, only silence ends it.
  bool may_use_proxy = true;
};

// Why an exchange did not come to its end.
enum class Breakage { kNone, kNetwork, kCertificate, kTooLong };

struct HttpReply {
  int status = 0;    // 0 if there was no answer.
  Values headers;    // With names in lower case.
  std::string body;  // As much as arrived.
  int sends = 0;     // libcurl sends it again by itself if a connection that it reused ends.
  Breakage breakage = Breakage::kNone;
  std::string complaint;  // libcurl's, with a breakage.

  // Of a header that holds a date.
  std::optional<std::time_t> TimeIn(std::string_view header) const;
};

// Exchanges of bounded size. It keeps one connection for each caller that it has had at a time, and
// follows no redirect. Thread-safe.
class Http {
 public:
  // Without a file it trusts the system's authorities.
  explicit Http(std::string ca_file) : ca_file_(std::move(ca_file)) {}

  // Makes one try. Throws only kInterrupted.
  HttpReply Send(const HttpRequest& request, const std::stop_token& stop);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle TakeHandle();

  std::string ca_file_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace headroom::s3
