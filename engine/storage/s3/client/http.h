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
  std::chrono::seconds time_limit{0};  // If it is zero, only silence ends the request.
  bool may_use_proxy = true;
};

// Why an exchange did not come to its end.
enum class TransferError { kNone, kNetwork, kCertificate, kTooLong };

struct HttpReply {
  int status = 0;    // It is 0 if there was no answer.
  Values headers;    // Their names are in lower case.
  std::string body;  // As much of the body as arrived.
  // How often the request was sent. libcurl resends by itself if a reused connection ends.
  int sends = 0;
  TransferError transfer_error = TransferError::kNone;
  std::string complaint;  // libcurl's message, if the transfer failed.

  // Returns the time in a header that holds a date.
  std::optional<std::time_t> TimeIn(std::string_view header) const;
};

// Parses a time in RFC 3339 form, as documents have it.
std::optional<std::time_t> ParseTime(std::string text);

// Makes HTTP exchanges of bounded size. It keeps as many connections as it has had concurrent
// callers, and follows no redirect. It is safe for concurrent use.
class Http {
 public:
  // If `ca_file` is empty, it trusts the system's certificate authorities.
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
