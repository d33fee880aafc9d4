#include "engine/storage/s3/client/client.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/storage/s3/auth/key_sources.h"
#include "engine/storage/storage.h"

namespace headroom::s3 {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kPatience(120);
constexpr std::chrono::seconds kFirstPatience(5);  // The endpoint may well be misspelt.
constexpr std::chrono::seconds kCleanupLimit(3);
constexpr std::chrono::seconds kWarningPeriod(10);

double Chance() {
  std::random_device random;
  return std::uniform_real_distribution()(random);
}

// An expired token is a 400.
bool MayBeAboutKeys(const HttpReply& reply) {
  return reply.status == 400 || reply.status == 401 || reply.status == 403;
}

// Google's store answers 404 to a DELETE of nothing, and Alibaba's gives NotImplemented as a 400.
bool IsTolerated(const Request& request, const HttpReply& reply, const Fault& fault) {
  if (fault.may_pass || fault.code == "NoSuchBucket") return false;
  if (request.method == "DELETE" && reply.status == 404) return true;
  return std::ranges::count(request.tolerated,
                            fault.code == "NotImplemented" ? 501 : reply.status) > 0;
}

template <typename Kind>
[[noreturn]] void ThrowAbout(const Request& request, Reason reason, const std::string& message) {
  Kind error(reason, "{}", message);
  error.Locate({.file = request.key.substr(request.key.rfind('/') + 1)});
  throw Kind(error);
}

[[noreturn]] void ThrowLasting(const Request& request, int status, const Fault& fault,
                               const std::string& message) {
  if (fault.code == "InvalidObjectState")
    ThrowAbout<ArchivedObject>(request, Reason::kStorageFailed, message);
  if (status == 403 || status == 405 || status == 409)
    ThrowAbout<Forbidden>(request, Reason::kStorageFailed, message);
  ThrowAbout<Error>(request, Reason::kStorageFailed, message);
}

}  // namespace

Client::Client(const Url& url, const std::stop_token& stop)
    : Client(url, ReadAwsEnvironment(), stop) {}

Client::Client(const Url& url, const AwsEnvironment& environment, const std::stop_token& stop)
    : settings_(ResolveSettings(url, environment)),
      forward_stop_(stop, [this] { Stop(); }),
      http_(settings_.ca_file),
      keyring_(
          [this, options = url.options] {
            return FetchKeys(ChooseIdentity(options, ReadAwsEnvironment(), settings_.region),
                             settings_.region, http_, stop_.get_token());
          },
          FormatUrl({url.bucket, "", url.options})),
      region_(settings_.region) {
  ChooseIdentity(url.options, environment, settings_.region);
  if (!settings_.ca_file.empty() && access(settings_.ca_file.c_str(), R_OK) != 0) {
    throw Error(Reason::kInvalidSpec, "cannot read {}, the certificate authority for S3",
                settings_.ca_file);
  }
}

std::string Client::Display(std::string_view key) const {
  if (key.ends_with('/')) key.remove_suffix(1);
  return fmt::format("s3://{}{}{}", settings_.bucket, key.empty() ? "" : "/", key);
}

HttpReply Client::Send(const Request& request) {
  std::optional<Clock::time_point> first_failure;
  bool has_moved = false;
  bool has_new_keys = false;
  int sends = 0;
  for (int tries = 1;; ++tries) {
    if (request.before_each_try) request.before_each_try();
    Try last = SendOnce(request, false);
    last.reply.sends = sends += last.reply.sends;
    if (last.fault && !has_moved && (has_moved = FollowRegion(last))) continue;
    if (last.fault && !last.fault->may_pass && MayBeAboutKeys(last.reply) &&
        !std::exchange(has_new_keys, true)) {
      keyring_.MarkRefused(last.credentials);
      continue;
    }
    if (!last.fault || IsTolerated(request, last.reply, *last.fault)) {
      has_answered_ = true;
      gave_up_ = false;
      return std::move(last.reply);
    }

    const std::string message = Describe(request, last);
    if (!last.fault->may_pass) ThrowLasting(request, last.reply.status, *last.fault, message);
    if (last.fault->is_answer) has_answered_ = true;
    if (!first_failure) first_failure = Clock::now();
    if (gave_up_ || Clock::now() - *first_failure > (has_answered_ ? kPatience : kFirstPatience)) {
      gave_up_ = true;
      ThrowAbout<Error>(request, Reason::kStorageUnreachable, message);
    }
    if (tries > 1) WarnNowAndThen(message);
    Sleep(RetryDelay(tries, Chance()), stop_.get_token());
  }
}

bool Client::SendCleanup(const Request& request) noexcept {
  const Clock::time_point deadline = Clock::now() + kCleanupLimit;
  try {
    for (int tries = 1; !cleanup_timed_out_; ++tries) {
      const Try last = SendOnce(request, true);
      if (!last.fault || IsTolerated(request, last.reply, *last.fault)) return true;
      if (!last.fault->may_pass) break;
      const auto delay = RetryDelay(tries, Chance());
      if (Clock::now() + delay > deadline) cleanup_timed_out_ = true;
      if (!cleanup_timed_out_) Sleep(delay, {});
    }
  } catch (const std::exception& error) {
    spdlog::debug("{}", error.what());
  }
  return false;
}

Client::Try Client::SendOnce(const Request& request, bool is_cleanup) {
  Try result;
  try {
    result.credentials = keyring_.Current(std::time(nullptr));
  } catch (const KeysDelayed& error) {
    return {.fault = Fault{.cause = error.what(), .may_pass = true, .is_answer = true}};
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageUnreachable) throw;
    return {.fault = Fault{.cause = error.what(), .may_pass = true}};
  }
  {
    const std::scoped_lock lock(mutex_);
    result.region = region_;
  }
  Message message{request.method, settings_.AddressOf(request.key, result.region), request.query,
                  request.headers, Sha256Hex(request.body)};
  if (request.method == "PUT" || request.method == "POST")
    message.headers.emplace("content-type", "application/octet-stream");
  // A bucket with Object Lock insists on it.
  if (request.method == "PUT") message.headers["content-md5"] = Md5Base64(request.body);
  result.reply = http_.Send({.method = request.method,
                             .url = message.address.ToUrl() +
                                    (request.query.empty() ? "" : "?" + EncodeQuery(request.query)),
                             .headers = SignedHeaders(message, result.credentials, result.region,
                                                      "s3", std::time(nullptr)),
                             .body = request.body,
                             .longest_reply = request.longest_reply,
                             .time_limit = is_cleanup ? kCleanupLimit : std::chrono::seconds(0)},
                            is_cleanup ? std::stop_token() : stop_.get_token());
  const HttpReply& reply = result.reply;
  if (reply.status != 206 || reply.transfer_error != TransferError::kNetwork || reply.body.empty())
    result.fault = FindFault(reply, request.document);
  return result;
}

// Where the region was stated, another one is a mistake to report.
bool Client::FollowRegion(Try& failed) {
  const std::string& region = failed.fault->region;
  const bool is_wrong_region = failed.reply.status == 301 || failed.reply.status == 400;
  if (!is_wrong_region || region == failed.region || !IsRegionName(region)) return false;
  failed.fault->fix = "set the region to " + region;
  if (settings_.region_is_stated) return false;
  const std::scoped_lock lock(mutex_);
  region_ = region;
  return true;
}

std::string Client::Describe(const Request& request, const Try& failed) const {
  const Credentials& keys = failed.credentials;
  return fmt::format("cannot {} {}: {}", request.action,
                     Display(FirstOf({request.key, ValueOf(request.query, "prefix")})),
                     failed.fault->Explain({keys.session_token, keys.secret_key, keys.access_key}));
}

void Client::WarnNowAndThen(const std::string& message) {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() < next_warning_) return;
  next_warning_ = Clock::now() + kWarningPeriod;
  spdlog::warn("Trying again: {}.", message);
}

}  // namespace headroom::s3
