#include "engine/rows/scanner.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "engine/sql/syntax/escape.h"

namespace headroom {
namespace {

constexpr size_t kLongestName = 256;
constexpr ByteSet<4> kStops({'\'', '"', '\\', '\n'});

// Decodes `in` for as long as its only stops are ordinary escapes, and returns how many bytes it
// appended. Each copy has a fixed size, and what it takes too much is overwritten by the next.
size_t ReadEscapes(std::string_view& in, Buffer& out, size_t room) {
  const std::span<char> spare = out.spare().first(std::min(room, out.room()));
  size_t read = 0;
  size_t written = 0;
  for (size_t end = kStretch; end == kStretch;) {
    if (std::min(in.size() - read, spare.size() - written) <= 2 * kStretch + 1) break;
    const char* const from = in.data() + read;
    char* const to = spare.data() + written;
    size_t escapes = 0;
    uint64_t mask = kStops.Mask(from);
    std::memcpy(to, from, kStretch);
    for (; mask != 0; ++escapes) {
      const size_t at = std::countr_zero(mask);
      const char letter = from[at + 1];
      if (from[at] != '\\' || letter == '%' || letter == '_' || letter == '\n') {
        end = at;
        break;
      }
      to[at - escapes] = Unescape(letter);
      std::memcpy(to + at - escapes + 1, from + at + 2, kStretch);
      mask &= ~(uint64_t{3} << at);
      read += at + 1 == kStretch ? 1 : 0;  // The letter lies in the next stretch.
      written += at + 1 == kStretch ? 1 : 0;
    }
    read += end;
    written += end - escapes;
  }
  in.remove_prefix(read);
  out.Grow(written);
  return written;
}

}  // namespace

Scanner::Scanner(Source& input, std::string name, Buffer& scratch)
    : input_(input), name_(std::move(name)), scratch_(scratch) {}

void Scanner::ExpectText(std::string_view text) {
  for (const char c : text) {
    if (std::toupper(Peek()) != std::toupper(c)) FailExpecting(text);
    Get();
  }
}

bool Scanner::ReadString(char quote, Backslash backslash, Buffer& out, size_t room) {
  while (room > 0) {
    const size_t plain =
        kStops.CopyUntil(rest_.substr(0, std::min(room, out.room())), out.spare().data());
    out.Grow(plain);
    rest_.remove_prefix(plain);
    room -= plain;
    if (room == 0) break;

    char c = static_cast<char>(GetInsideQuotes());
    if (c == quote && !Accept(quote)) return true;
    if (c == '\\' && backslash != Backslash::kPlain) {
      const bool stays = backslash == Backslash::kSql && (Peek() == '%' || Peek() == '_');
      if (!stays) c = Unescape(static_cast<char>(GetInsideQuotes()));
    }
    out.Append(c);
    --room;
    if (backslash != Backslash::kPlain) room -= ReadEscapes(rest_, out, room);
  }
  return false;
}

bool Scanner::ReadHex(Buffer& out, size_t room) {
  for (; room > 0; --room) {
    const std::string_view pair = Ahead(2);
    const int8_t high = pair.empty() ? int8_t{-1} : kHexValues[static_cast<unsigned char>(pair[0])];
    if (high < 0) return true;
    const int8_t low =
        pair.size() < 2 ? int8_t{-1} : kHexValues[static_cast<unsigned char>(pair[1])];
    if (low < 0) Fail("a hexadecimal literal must hold pairs of hexadecimal digits");
    rest_.remove_prefix(2);
    out.Append(static_cast<char>(high << 4 | low));
  }
  return false;
}

void Scanner::ReadNumber(Buffer& out, size_t max_bytes) {
  size_t size = 0;
  for (int c = Peek();
       (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E';
       c = Peek()) {
    if (++size > max_bytes) Fail(fmt::format("a number is longer than {} characters", max_bytes));
    out.Append(static_cast<char>(Get()));
  }
  if (size == 0) FailExpecting("a value");
}

std::string Scanner::ReadName(char quote, bool backslash_escapes) {
  std::string name;
  while (name.size() <= kLongestName) {
    const char c = static_cast<char>(GetInsideQuotes());
    if (c == quote && !Accept(quote)) return name;
    name += backslash_escapes && c == '\\' ? Unescape(static_cast<char>(GetInsideQuotes())) : c;
  }
  Fail(fmt::format("a name is longer than {} bytes", kLongestName));
}

void Scanner::Fail(std::string_view problem) const {
  throw Error(Reason::kDumpDamaged, "{}, line {}: {}", name_, line_, problem);
}

void Scanner::FailExpecting(std::string_view what) {
  const int c = Peek();
  std::string found = fmt::format("the byte 0x{:02X}", c);
  if (c == kEnd) found = "the end of the file";
  if (c == '\n' || c == '\r') found = "the end of the line";
  if (c >= ' ' && c <= '~') found = fmt::format("'{:c}'", c);
  Fail(fmt::format("expected {}, found {}", what, found));
}

bool Scanner::Refill() {
  rest_ = {scratch_.data(), input_.Read({scratch_.data(), scratch_.capacity()})};
  return !rest_.empty();
}

void Scanner::Gather(size_t bytes) {
  scratch_.Require(bytes);
  size_t size = rest_.size();
  if (size > 0) std::memmove(scratch_.data(), rest_.data(), size);
  for (size_t more = 1; size < bytes && more > 0; size += more)
    more = input_.Read({scratch_.data() + size, scratch_.capacity() - size});
  rest_ = {scratch_.data(), size};
}

int Scanner::GetInsideQuotes() {
  const int c = Get();
  if (c == kEnd) Fail("the file ends inside a quoted value");
  return c;
}

}  // namespace headroom
