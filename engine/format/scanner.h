#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/memory/buffer.h"
#include "engine/storage/storage.h"

namespace headroom {

// Reads text from a stream, counting lines. No token needs to fit the buffer.
class Scanner {
 public:
  static constexpr int kEnd = -1;

  Scanner(Source& input, std::string name, Buffer& scratch);

  int Peek() { return !rest_.empty() || Refill() ? static_cast<unsigned char>(rest_[0]) : kEnd; }
  int Get() {
    const int c = Peek();
    if (c != kEnd) rest_.remove_prefix(1);
    if (c == '\n') ++line_;
    return c;
  }
  bool Accept(char c) { return Peek() == static_cast<unsigned char>(c) && Get() != kEnd; }
  void Expect(char c) {
    if (!Accept(c)) FailExpecting({&c, 1});
  }
  // Ignores letter case.
  void ExpectText(std::string_view text);

  // Each decodes the inside of a literal into `out`, `room` bytes at most. True once the closing
  // quote has been read; otherwise a later call goes on.
  bool ReadString(char quote, Buffer& out, size_t room);
  bool ReadHex(Buffer& out, size_t room);

  void ReadNumber(Buffer& out, size_t max_bytes);

  // An identifier whose opening quote has been read.
  std::string ReadName(char quote, bool backslash_escapes);

  int64_t line() const { return line_; }
  [[noreturn]] void Fail(std::string_view problem) const;
  [[noreturn]] void FailExpecting(std::string_view what);

 private:
  bool Refill();
  int GetInsideQuotes();

  Source& input_;
  std::string name_;
  Buffer& scratch_;
  std::string_view rest_;
  int64_t line_ = 1;
};

}  // namespace headroom
