#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

#include "engine/base/error.h"
#include "engine/storage/s3/auth/keyring.h"
#include "engine/storage/s3/client/fault.h"

namespace headroom::s3 {

struct Request {
  std::string_view action;  // The verb for messages, as in "cannot write KEY".
  std::string_view method;
  std::string key;  // It is empty for the bucket itself.
  Values query;
  Values headers;
  std::string_view body;
  std::string_view document;  // The root element of the XML in a successful reply, if it has any.
  Bytes longest_reply = 64 * kKiB;
  // The statuses that the caller handles itself. A missing bucket is never tolerated. A DELETE
  // always tolerates 404, and 501 stands for NotImplemented with any status.
  std::vector<int> tolerated;
  std::function<void()> before_each_try;
};

// The account may not do that, or the bucket protects the object. The reason is kStorageFailed.
class Forbidden : public Error {
 public:
  using Error::Error;
};

// Sends signed requests to one bucket. It is safe for concurrent use.
class Client {
 public:
  // The constructor sends nothing. It throws kInvalidSpec.
  Client(const Url& url, const std::stop_token& stop);

  const Settings& settings() const { return settings_; }
  // Returns "s3://bucket/key".
  std::string Display(std::string_view key) const;

  // Sends the request, and retries through an outage of up to two minutes, or a few seconds if the
  // store has never answered. If a range breaks off, it returns the bytes that came. The reply's
  // `sends` counts all tries. Throws kStorageFailed, which may be a Forbidden or an
  // ArchivedObject, kStorageUnreachable or kInterrupted.
  HttpReply Send(const Request& request);

  // Sends a clean-up request, even after a stop, and returns whether it succeeded. It tries for a
  // few seconds. Once such a request has run out of time, later ones are not tried.
  bool SendCleanup(const Request& request) noexcept;

  // Ends every Send(), now and later.
  void Stop() { stop_.request_stop(); }

 private:
  struct Try {
    HttpReply reply;
    std::optional<Fault> fault;
    Credentials credentials;
    std::string region;
  };

  Client(const Url& url, const AwsEnvironment& environment, const std::stop_token& stop);

  Try SendOnce(const Request& request, bool is_cleanup);
  bool FollowRegion(Try& failed);
  std::string Describe(const Request& request, const Try& failed) const;
  void WarnNowAndThen(const std::string& message);

  Settings settings_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  Http http_;
  Keyring keyring_;
  std::atomic<bool> has_answered_ = false;
  // Once it is set, the other requests do not each wait as long.
  std::atomic<bool> gave_up_ = false;
  std::atomic<bool> cleanup_timed_out_ = false;
  std::mutex mutex_;
  std::string region_;
  std::chrono::steady_clock::time_point next_warning_;
};

}  // namespace headroom::s3
