#include "engine/storage/s3/client/fault.h"

#include <algorithm>
#include <array>
#include <pugixml.hpp>

#include "engine/base/enum_names.h"

namespace headroom::s3 {
namespace {

constexpr std::string_view kCheckEndpoint = "check the endpoint, and that the store is up";
constexpr std::string_view kChooseNewPrefix =
    "the bucket keeps its objects as they are for a time; wait for that to end, or dump to another "
    "prefix";

constexpr std::array kPassingStatuses = {408, 429, 500, 502, 503, 504};
// The digests differ when the network has damaged a body.
constexpr auto kPassingCodes =
    Spellings("InternalError", "ServiceUnavailable", "SlowDown", "Throttling", "RequestTimeout",
              "OperationAborted", "ConditionalRequestConflict", "IncompleteBody", "BadDigest",
              "XAmzContentSHA256Mismatch", "IDPCommunicationError");

struct KnownFix {
  std::string_view code;  // A substring of the error code.
  std::string_view fix;
};

constexpr std::array kKnownFixes = std::to_array<KnownFix>({
    {"NoSuchBucket", "create the bucket, or correct its name"},
    {"InvalidAccessKeyId", "check the access key, and the endpoint"},
    {"SignatureDoesNotMatch", "check the secret key"},
    {"IdentityToken", "check that the role trusts the token's issuer and service account"},
    {"Token", "renew the session token, or use a role, whose keys are renewed"},
    {"AccessDenied", "allow that in the account's policy and in the bucket's or role's"},
    {"RequestTimeTooSkewed", "set this machine's clock"},
    {"InvalidObjectState", "restore the dump from its archive storage class first"},
    {"RetentionPolicy", kChooseNewPrefix},
    {"ObjectLocked", kChooseNewPrefix},
    {"InvalidStorageClass", "choose a storage class that the store has"},
    {"KMS", "check the KMS key, and that the account may use it"},
    {"NotImplemented", "leave out the option that this store lacks, such as sse or acl"},
    {"StorageFull", "free some space"},
    {"Quota", "free some space, or raise the bucket's quota"},
});

Fault FaultOfBreakage(const HttpReply& reply) {
  if (reply.transfer_error == TransferError::kCertificate) {
    return {.cause = reply.complaint,
            .fix =
                "give the authority that signed the endpoint's certificate, with --s3.ca or "
                "caSecretRef, and use a host name that the certificate has"};
  }
  if (reply.transfer_error == TransferError::kTooLong) {
    return {.cause = "the answer is longer than was asked for",
            .fix = "check that the endpoint is S3's, and that no proxy drops the Range header"};
  }
  return {.cause = reply.complaint, .fix = std::string(kCheckEndpoint), .may_pass = true};
}

}  // namespace

std::string Fault::Explain(const std::vector<std::string>& secrets) const {
  std::string text = cause;
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += 3)
      text.replace(at, secret.size(), "***");
  }
  return Abbreviate(text, 500) + (fix.empty() ? "" : "; " + fix);
}

std::optional<Fault> FindFault(const HttpReply& reply, std::string_view document) {
  const bool is_refusal = reply.status >= 300;
  if (reply.transfer_error != TransferError::kNone &&
      !(is_refusal && reply.transfer_error == TransferError::kTooLong))
    return FaultOfBreakage(reply);
  if (!is_refusal && document.empty()) return std::nullopt;

  pugi::xml_document xml;
  const bool is_whole = xml.load_buffer(reply.body.data(), reply.body.size());
  const pugi::xml_node root = xml.document_element();
  if (!is_refusal && is_whole && root.name() == document) return std::nullopt;

  const pugi::xml_node error = root.child("Error").empty() ? root : root.child("Error");
  Fault fault{.code = error.child_value("Code"), .region = error.child_value("Region")};
  if (fault.region.empty()) fault.region = ValueOf(reply.headers, "x-amz-bucket-region");
  fault.may_pass = std::ranges::count(kPassingStatuses, reply.status) > 0 ||
                   std::ranges::count(kPassingCodes, fault.code) > 0;
  // The reply to a HEAD has no body.
  fault.is_answer =
      !fault.code.empty() || reply.status == 429 || (reply.status == 503 && reply.body.empty());
  if (fault.code.empty()) {
    fault.cause = fmt::format("the answer, with status {}, is not one of S3's", reply.status);
    fault.fix = kCheckEndpoint;
    fault.may_pass |= !is_refusal;
    return fault;
  }
  std::string_view message = error.child_value("Message");
  if (message.ends_with('.')) message.remove_suffix(1);
  fault.cause = fmt::format("{} ({})", message, fault.code);
  const auto* known_fix = std::ranges::find_if(
      kKnownFixes, [&](const KnownFix& each) { return Contains(fault.code, each.code); });
  if (known_fix != kKnownFixes.end()) fault.fix = known_fix->fix;
  return fault;
}

std::chrono::milliseconds RetryDelay(int tries, double chance) {
  const double longest = std::min(5000, 100 << std::clamp(tries - 1, 0, 6));
  return std::chrono::milliseconds(static_cast<int>(longest * (1 - chance / 2)));
}

}  // namespace headroom::s3
