#include "engine/storage/s3/client/signature.h"

#include <fmt/chrono.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <re2/re2.h>

#include <random>
#include <vector>

#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

using Digest = std::vector<unsigned char>;

Digest Hash(std::string_view bytes, const EVP_MD* kind) {
  Digest digest(EVP_MD_get_size(kind));
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, kind, nullptr) != 1) {
    throw Error(Reason::kInternalError, "OpenSSL cannot compute {}", EVP_MD_get0_name(kind));
  }
  return digest;
}

Digest Hmac(const Digest& key, std::string_view text) {
  Digest digest(EVP_MD_get_size(EVP_sha256()));
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(), nullptr);
  return digest;
}

std::string Hex(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

}  // namespace

Values SignedHeaders(const Message& message, const Credentials& credentials,
                     std::string_view region, std::string_view service, std::time_t now) {
  static const RE2 kSpaces(" +");
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const std::string_view day = std::string_view{time}.substr(0, 8);
  Values headers = message.headers;
  headers["host"] = message.address.host;
  headers["x-amz-date"] = time;
  headers["x-amz-content-sha256"] = message.body_sha256;
  if (!credentials.session_token.empty())
    headers["x-amz-security-token"] = credentials.session_token;

  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    std::string folded(Trim(value));
    RE2::GlobalReplace(&folded, kSpaces, " ");
    lines += fmt::format("{}:{}\n", name, folded);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", message.method, message.address.path,
                  EncodeQuery(message.query), lines, names, message.body_sha256);
  const std::string scope = fmt::format("{}/{}/{}/aws4_request", day, region, service);

  const std::string secret = "AWS4" + credentials.secret_key;
  Digest key(secret.begin(), secret.end());
  for (const std::string_view part : {day, region, service, std::string_view("aws4_request")})
    key = Hmac(key, part);
  const Digest signature =
      Hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, Sha256Hex(canonical)));
  headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  credentials.access_key, scope, names, Hex(signature));
  return headers;
}

std::string Sha256Hex(std::string_view bytes) { return Hex(Hash(bytes, EVP_sha256())); }

std::string Md5Base64(std::string_view bytes) {
  const Digest digest = Hash(bytes, EVP_md5());
  Digest text(2 * digest.size());
  const int size = EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(digest.size()));
  return {text.begin(), text.begin() + size};
}

std::string RandomToken() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace headroom::s3
