#include "engine/storage/age/keys.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/storage/age/encodings.h"

namespace headroom::age {
namespace {

constexpr std::string_view kPublicPrefix = "age";
constexpr std::string_view kPrivatePrefix = "age-secret-key-";

bool StartsAs(std::string_view text, std::string_view start) {
  return EqualsIgnoringCase(text.substr(0, start.size()), start);
}

bool IsSshKey(std::string_view text) {
  return text.starts_with("ssh-") || text.starts_with("ecdsa-") || text.starts_with("sk-") ||
         text.starts_with("-----BEGIN OPENSSH");
}

std::string_view WhyNotARecipient(std::string_view text) {
  const std::string lower = ToLower(text);
  if (text.empty()) return "is empty";
  if (Contains(lower, kPrivatePrefix) || Contains(lower, "age-plugin-") ||
      Contains(lower, "private key"))
    return "is a private key, which must stay secret";
  if (IsSshKey(text)) return "is an SSH key, which is not supported";
  if (text.find_first_of(" \t\n,") != std::string_view::npos) return "is not a single key";
  const std::string prefix = Bech32Prefix(text).value_or("");
  if (prefix == "age1pq") return "is a post-quantum key, which is not supported";
  if (prefix.starts_with("age1")) return "is a plugin's key, which is not supported";
  return lower.starts_with("age1") ? "is mistyped or cut short" : "is not an age key";
}

std::string_view WhyNotAnIdentity(std::string_view line) {
  if (line.starts_with("age-encryption.org/") || line.starts_with("-----BEGIN AGE ENCRYPTED"))
    return "starts an encrypted file, as of a key with a passphrase, which `age -d` decrypts";
  if (StartsAs(line, "age1")) return "is a public key, which cannot decrypt";
  if (IsSshKey(line)) return "is of an SSH key, which is not supported";
  if (StartsAs(line, "age-plugin-")) return "is a plugin's key, which is not supported";
  if (StartsAs(line, "age-secret-key-pq-")) return "is a post-quantum key, which is not supported";
  return StartsAs(line, kPrivatePrefix) ? "is mistyped or cut short" : "is not an age key";
}

}  // namespace

Recipient Recipient::Parse(std::string_view text) {
  text = Trim(text);
  PublicKey key{};
  if (!FromBech32(text, kPublicPrefix, key)) {
    // Only letters and digits after "age1" are sure to hold no secret.
    const bool shown =
        text.starts_with("age1") &&
        text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string_view::npos;
    throw Error(Reason::kInvalidSpec,
                "the recipient {}{}; give a public key as `age-keygen -y` prints it, which starts "
                "with age1",
                shown ? Abbreviate(text, 70) + " " : "", WhyNotARecipient(text));
  }
  // No private key has a public key whose top bit is set.
  if ((key.back() & 0x80) != 0 || !KeyPair::Generate().SharedWith(key)) {
    throw Error(Reason::kInvalidSpec,
                "the recipient {} is not the public key of any private key; make one with "
                "`age-keygen`",
                text);
  }
  return Recipient(key);
}

std::string Recipient::Text() const { return ToBech32(kPublicPrefix, View(key_)); }

std::vector<Identity> ParseIdentities(std::string_view file_text, std::string_view file_name) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kAdvice =
      "give the file that `age-keygen` wrote, whose key starts with AGE-SECRET-KEY-1";
  if (file_text.starts_with("\xFF\xFE") || file_text.starts_with("\xFE\xFF"))
    throw Error(Reason::kInvalidSpec, "{} is in UTF-16; save it as UTF-8", file_name);
  if (file_text.starts_with(kByteOrderMark)) file_text.remove_prefix(kByteOrderMark.size());
  std::vector<Identity> identities;
  for (int number = 1; !file_text.empty(); ++number) {
    const size_t size = std::min(file_text.find('\n'), file_text.size() - 1) + 1;
    const std::string_view line = Trim(file_text.substr(0, size));
    file_text.remove_prefix(size);
    if (line.empty() || line.starts_with('#')) continue;
    SecretKey secret;
    if (!FromBech32(line, kPrivatePrefix, secret)) {
      throw Error(Reason::kInvalidSpec, "line {} of {} {}; {}", number, file_name,
                  WhyNotAnIdentity(line), kAdvice);
    }
    identities.emplace_back(KeyPair(secret));
  }
  if (identities.empty())
    throw Error(Reason::kInvalidSpec, "{} holds no private key; {}", file_name, kAdvice);
  return identities;
}

}  // namespace headroom::age
