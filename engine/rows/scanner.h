#pragma once

#include <algorithm>
#include <cctype>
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
    if (!Accept(c)) FailExpecting(std::string{'\'', c, '\''});
  }
  // Consumes `text`, ignoring letter case, or fails.
  void ExpectText(std::string_view text);

  // Returns the text that has been read ahead: at least `bytes`, which must fit the scratch buffer,
  // unless the input ends first. It is valid until the next call of anything but Advance().
  std::string_view Ahead(size_t bytes) {
    if (rest_.size() < bytes) Gather(bytes);
    return rest_;
  }
  void Advance(size_t bytes) {
    line_ += std::count(rest_.begin(), rest_.begin() + bytes, '\n');
    rest_.remove_prefix(bytes);
  }
  bool Sees(std::string_view text) { return Ahead(text.size()).starts_with(text); }
  bool AcceptText(std::string_view text) {
    if (!Sees(text)) return false;
    Advance(text.size());
    return true;
  }
  void SkipSpace() {
    while (std::isspace(Peek()) != 0) Get();
  }

  // What a backslash does in a string. In SQL it stays before % and _.
  enum class Backslash { kPlain, kSql, kLoadData };

  // Each decodes the inside of a literal into `out`, about `room` bytes at most. Each returns true
  // once its end has been read, which for hexadecimal digits is any other byte; otherwise a later
  // call goes on.
  bool ReadString(char quote, Backslash backslash, Buffer& out, size_t room);
  bool ReadHex(Buffer& out, size_t room);

  void ReadNumber(Buffer& out, size_t max_bytes);

  // Reads an identifier whose opening quote has been read.
  std::string ReadName(char quote, bool backslash_escapes);

  int64_t line() const { return line_; }
  void set_line(int64_t line) { line_ = line; }
  const std::string& name() const { return name_; }
  [[noreturn]] void Fail(std::string_view problem) const;
  [[noreturn]] void FailExpecting(std::string_view what);

 private:
  bool Refill();
  void Gather(size_t bytes);
  int GetInsideQuotes();

  Source& input_;
  std::string name_;
  Buffer& scratch_;
  std::string_view rest_;
  int64_t line_ = 1;
};

}  // namespace headroom
