#include "engine/storage/age/cipher.h"

#include <utility>

#include "engine/storage/age/header.h"

namespace headroom::age {
namespace {

constexpr size_t kChunk = 64 * kKiB;
constexpr size_t kSealedChunk = kChunk + kTagSize;
constexpr size_t kNonceSize = 16;
// One byte beyond a chunk shows that it is not the last. A header must fit in this too.
constexpr size_t kReadBuffer = kSealedChunk + 1;

}  // namespace

void ChunkCipher::Start(std::string_view file_key, std::string_view nonce) {
  aead_.SetKey(DeriveKey(file_key, nonce, "payload"));
  chunks_ = 0;
}

Aead::Nonce ChunkCipher::NextNonce(bool last) const {
  Aead::Nonce nonce{};
  nonce.back() = last ? 1 : 0;
  for (size_t i = 0; i < sizeof(chunks_); ++i)
    nonce[nonce.size() - 2 - i] = static_cast<uint8_t>(chunks_ >> (8 * i));
  return nonce;
}

void ChunkCipher::Seal(std::string_view plain, bool last, char* out) {
  aead_.Seal(NextNonce(last), plain, out);
  ++chunks_;
}

bool ChunkCipher::Open(std::string_view sealed, bool last, char* out) {
  if (!aead_.Open(NextNonce(last), sealed, out)) return false;
  ++chunks_;
  return true;
}

Encryptor::Encryptor(std::span<const Recipient> recipients, Budget& budget, Output output)
    : recipients_(recipients.begin(), recipients.end()),
      output_(std::move(output)),
      contexts_(budget, kCipherCost - kChunk - kSealedChunk, "encryption"),
      held_(budget, kChunk, "encryption"),
      sealed_(budget, kSealedChunk, "encryption") {
  if (recipients.empty() || recipients.size() > kMostRecipients) {
    throw Error(Reason::kInvalidSpec, "encryption takes from 1 to {} recipients, and got {}",
                kMostRecipients, recipients.size());
  }
}

void Encryptor::Start() {
  FileKey key;
  std::array<char, kNonceSize> nonce{};
  FillRandomly(key);
  FillRandomly(nonce);
  cipher_.Start(View(key), View(nonce));
  held_.Clear();
  sealed_.Clear();
  sealed_.Append(WriteHeader(key, recipients_));
  sealed_.Append(View(nonce));
}

// A chunk is sealed only once it is known whether it is the last. Just those that have to wait for
// that are copied.
void Encryptor::Write(std::string_view bytes, bool last) {
  while (bytes.size() > held_.room()) {
    const std::string_view part = bytes.substr(0, held_.room());
    bytes.remove_prefix(part.size());
    Seal(part, false);
  }
  if (!last) return held_.Append(bytes);
  Seal(bytes, true);
  Flush();
}

// The chunk is what is held, and then `rest`.
void Encryptor::Seal(std::string_view rest, bool last) {
  std::string_view chunk = rest;
  if (held_.size() > 0) {
    held_.Append(rest);
    chunk = held_.view();
  }
  if (sealed_.room() < chunk.size() + kTagSize) Flush();
  cipher_.Seal(chunk, last, sealed_.spare().data());
  sealed_.Grow(chunk.size() + kTagSize);
  held_.Clear();
}

void Encryptor::Flush() {
  output_(sealed_.view());
  sealed_.Clear();
}

Decryptor::Decryptor(std::span<const Identity> identities, Budget& budget, Input input)
    : identities_(identities.begin(), identities.end()),
      input_(std::move(input)),
      contexts_(budget, kCipherCost - kReadBuffer, "decryption"),
      buffer_(budget, kReadBuffer, "decryption") {}

void Decryptor::Refill() {
  buffer_.DropFront(std::exchange(taken_, 0));
  while (buffer_.room() > 0) {
    const size_t size = input_(buffer_.spare());
    if (size == 0) break;
    buffer_.Grow(size);
  }
}

void Decryptor::Start(std::string_view name) {
  name_ = name;
  ended_ = false;
  taken_ = buffer_.size();
  Refill();
  const OpenedHeader header = OpenHeader(buffer_.view(), identities_, name_);
  taken_ = header.size;
  Refill();
  if (buffer_.size() < kNonceSize) throw Error(Reason::kDumpDamaged, "{} is cut short", name_);
  cipher_.Start(View(header.key), buffer_.view().substr(0, kNonceSize));
  taken_ = kNonceSize;
}

std::string_view Decryptor::Next() {
  if (ended_) return {};
  Refill();
  const bool last = buffer_.room() > 0;
  const std::string_view sealed = buffer_.view().substr(0, kSealedChunk);
  // Only an empty file may end in an empty chunk.
  const bool empty = sealed.size() == kTagSize && cipher_.chunks() > 0;
  if (empty || !cipher_.Open(sealed, last, buffer_.data())) {
    throw Error(Reason::kDumpDamaged,
                "cannot decrypt {}: it is damaged or cut short in its chunk {}; restore it from "
                "another copy",
                name_, cipher_.chunks() + 1);
  }
  taken_ = sealed.size();
  ended_ = last;
  return sealed.substr(0, sealed.size() - kTagSize);
}

}  // namespace headroom::age
