#pragma once

#include "engine/rows/scanner.h"

namespace headroom {

// Reads the literals of a row in an INSERT, as dump tools write them: NULL, numbers, strings in
// either quote, hexadecimal and bit values, `_binary` and CONVERT(... USING ...).
class SqlValues {
 public:
  SqlValues(Scanner& scanner, Scanner::Backslash backslash)
      : scanner_(scanner), backslash_(backslash) {}

  // These two follow the contract that TextRowSource gives for a Syntax.
  bool BeginValue(size_t column);
  bool ReadValue(Buffer& out, size_t room);

  // Returns whether the value that has begun is bytes, which the connection's character set does
  // not cover.
  bool is_bytes() const {
    return introduced_ || (kind_ != Kind::kString && kind_ != Kind::kNumber);
  }
  bool is_number() const { return kind_ == Kind::kNumber; }

 private:
  enum class Kind { kNumber, kString, kHex, kBits };

  bool BeginLiteral();
  void ReadBits(Buffer& out);

  Scanner& scanner_;
  Scanner::Backslash backslash_;
  Kind kind_ = Kind::kNumber;
  char quote_ = 0;  // It is 0 for a number, and after 0x.
  bool introduced_ = false;
  bool converted_ = false;
};

}  // namespace headroom
