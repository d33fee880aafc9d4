#include "engine/storage/age/header.h"

#include <algorithm>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/storage/age/encodings.h"

namespace headroom::age {
namespace {

constexpr std::string_view kVersionLine = "age-encryption.org/v1\n";
constexpr std::string_view kStanzaMark = "-> ";
constexpr std::string_view kMacMark = "---";
constexpr size_t kColumns = 64;

// The file's key as one X25519 recipient can read it.
struct WrappedKey {
  PublicKey share{};
  std::array<char, sizeof(FileKey) + kTagSize> sealed{};
};

struct ParsedHeader {
  std::vector<WrappedKey> keys;
  bool has_passphrase = false;
  std::string_view signed_text;
  Mac mac{};
  size_t size = 0;
};

Aead WrappingCipher(const SecretKey& shared, const PublicKey& share, const Recipient& recipient) {
  Aead cipher;
  cipher.SetKey(DeriveKey(View(shared), std::string(View(share)).append(View(recipient.key())),
                          "age-encryption.org/v1/X25519"));
  return cipher;
}

Mac HeaderMac(const FileKey& key, std::string_view text) {
  return MacOf(DeriveKey(View(key), "", "header"), text);
}

[[noreturn]] void RefuseHeader(std::string_view name, std::string_view why) {
  throw Error(Reason::kDumpDamaged, "cannot decrypt {}: its header {}", name, why);
}

class HeaderParser {
 public:
  HeaderParser(std::string_view start, std::string_view name) : start_(start), name_(name) {}

  ParsedHeader Parse() {
    if (!start_.starts_with(kVersionLine)) RefuseHeader(name_, "is not that of age, version 1");
    TakeLine();
    int stanzas = 0;
    for (; start_.substr(header_.size).starts_with(kStanzaMark); ++stanzas) TakeStanza();
    header_.signed_text = start_.substr(0, header_.size + kMacMark.size());
    const std::string_view line = TakeLine();
    Expect(stanzas > 0 && line.starts_with("--- ") && (stanzas == 1 || !header_.has_passphrase));
    Fill(header_.mac, Decode(line.substr(kMacMark.size() + 1)));
    return std::move(header_);
  }

 private:
  void Expect(bool valid) const {
    if (!valid) RefuseHeader(name_, "is malformed");
  }

  std::string Decode(std::string_view text) const {
    const std::optional<std::string> bytes = FromBase64(text);
    Expect(bytes.has_value());
    return *bytes;
  }

  void Fill(std::span<char> field, std::string_view bytes) const {
    Expect(bytes.size() == field.size());
    bytes.copy(field.data(), field.size());
  }

  std::string_view TakeLine() {
    const size_t end = start_.find('\n', header_.size);
    if (end == std::string_view::npos) RefuseHeader(name_, "is cut short, or too long");
    const std::string_view line = start_.substr(header_.size, end - header_.size);
    header_.size = end + 1;
    return line;
  }

  void TakeStanza() {
    const std::string_view line = TakeLine();
    Expect(!line.ends_with(' ') && !Contains(line, "  ") &&
           std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; }));
    std::string body;
    for (bool full = true; full;) {
      const std::string_view part = TakeLine();
      Expect(part.size() <= kColumns);
      body += Decode(part);
      full = part.size() == kColumns;
    }
    const std::string_view arguments = line.substr(kStanzaMark.size());
    const std::string_view type = arguments.substr(0, arguments.find(' '));
    header_.has_passphrase |= type == "scrypt";
    if (type != "X25519") return;
    WrappedKey& key = header_.keys.emplace_back();
    Fill(key.share, Decode(Trim(arguments.substr(type.size()))));
    Fill(key.sealed, body);
  }

  std::string_view start_;
  std::string_view name_;
  ParsedHeader header_;
};

FileKey Unwrap(const ParsedHeader& header, std::span<const Identity> identities,
               std::string_view name) {
  std::vector<std::string> tried;
  for (const Identity& identity : identities) {
    const Recipient recipient = identity.recipient();
    for (const WrappedKey& wrapped : header.keys) {
      const std::optional<SecretKey> shared = identity.keys().SharedWith(wrapped.share);
      if (!shared) RefuseHeader(name, "has a key of low order");
      FileKey key;
      if (WrappingCipher(*shared, wrapped.share, recipient)
              .Open({}, View(wrapped.sealed), key.data()))
        return key;
    }
    tried.push_back(recipient.Text());
  }
  if (header.keys.empty()) {
    throw Error(Reason::kWrongKey,
                "{} is encrypted with {}, which is not supported; decrypt it with `age -d`", name,
                header.has_passphrase ? "a passphrase" : "another type of key than X25519");
  }
  throw Error(Reason::kWrongKey,
              "{} is not encrypted to {}; give the private key of one of its recipients", name,
              tried.empty() ? "a key that was given" : ListSome(tried, 3));
}

}  // namespace

std::string WriteHeader(const FileKey& key, std::span<const Recipient> recipients) {
  std::string text(kVersionLine);
  for (const Recipient& recipient : recipients) {
    const KeyPair ephemeral = KeyPair::Generate();
    WrappedKey wrapped{.share = ephemeral.public_key()};
    // A Recipient is never of low order.
    WrappingCipher(ephemeral.SharedWith(recipient.key()).value(), wrapped.share, recipient)
        .Seal({}, View(key), wrapped.sealed.data());
    text += fmt::format("{}X25519 {}\n{}\n", kStanzaMark, ToBase64(View(wrapped.share)),
                        ToBase64(View(wrapped.sealed)));
  }
  text += kMacMark;
  return fmt::format("{} {}\n", text, ToBase64(View(HeaderMac(key, text))));
}

OpenedHeader OpenHeader(std::string_view start, std::span<const Identity> identities,
                        std::string_view name) {
  if (Trim(start).starts_with("-----BEGIN AGE ENCRYPTED FILE-----")) {
    throw Error(Reason::kUnsupportedDump,
                "{} is in ASCII armor; encrypt it without --armor, or decrypt it with `age -d`",
                name);
  }
  const ParsedHeader header = HeaderParser(start, name).Parse();
  const FileKey key = Unwrap(header, identities, name);
  if (!SameMac(HeaderMac(key, header.signed_text), header.mac))
    RefuseHeader(name, "has been changed");
  return {key, header.size};
}

}  // namespace headroom::age
