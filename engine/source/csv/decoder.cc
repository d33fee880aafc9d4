#include "engine/source/csv/decoder.h"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include "engine/source/csv/place.h"

namespace headroom::csv {

Decoder::Decoder(Source& input, std::string file, const std::string& encoding)
    : input_(input),
      file_(std::move(file)),
      encoding_(encoding.empty() ? "UTF-8" : encoding),
      converter_(Open(encoding_)) {}

Decoder::Converter Decoder::Open(const std::string& encoding) {
  // A suffix such as //IGNORE would drop text.
  if (!Contains(encoding, "/")) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(converter) != -1) return {converter, iconv_close};
  }
  throw Error(Reason::kInvalidSpec,
              "csv.encoding (--encoding) must be a name that `iconv -l` lists, such as "
              "WINDOWS-1252 or UTF-16, not {}",
              Shown(encoding));
}

size_t Decoder::Read(std::span<char> out) {
  char* next = out.data();
  size_t room = out.size();
  while (next == out.data()) {
    errno = 0;
    iconv(converter_.get(), &unread_, &unread_size_, &next, &room);
    if (next != out.data()) break;
    if (errno == EILSEQ) Fail();
    if (Refill()) continue;
    if (unread_size_ > 0) Fail();
    // Some encodings hold a letter back, in case an accent follows.
    iconv(converter_.get(), nullptr, nullptr, &next, &room);
    break;
  }
  CountLines({out.data(), next});
  return next - out.data();
}

bool Decoder::Refill() {
  std::memmove(block_.data(), unread_, unread_size_);
  unread_ = block_.data();
  const size_t added = input_.Read(std::span(block_).subspan(unread_size_));
  unread_size_ += added;
  return added > 0;
}

void Decoder::CountLines(std::string_view text) {
  for (const char end : {'\r', '\n'}) {
    for (size_t at = text.find(end); at != std::string_view::npos; at = text.find(end, at + 1)) {
      if (end == '\r' || (at == 0 ? previous_ : text[at - 1]) != '\r') ++line_;
    }
  }
  if (!text.empty()) previous_ = text.back();
}

void Decoder::Fail() const {
  Place{file_, line_}.Fail(
      Reason::kDumpDamaged,
      "the text is not valid {} at the byte 0x{:02X}; save the file as UTF-8, or name its encoding "
      "with csv.encoding (--encoding), such as WINDOWS-1252 or UTF-16",
      encoding_, static_cast<unsigned char>(*unread_));
}

}  // namespace headroom::csv
