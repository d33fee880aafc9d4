#include "engine/rows/sql_values.h"

#include "engine/rows/row_batch.h"

namespace headroom {

bool SqlValues::BeginValue(size_t column) {
  if (column > 0 && !scanner_.Accept(',')) {
    scanner_.SkipSpace();
    scanner_.Expect(',');
  }
  if (scanner_.Peek() <= ' ') scanner_.SkipSpace();
  converted_ = scanner_.Peek() == 'C';
  if (converted_) scanner_.ExpectText("CONVERT(");
  introduced_ = scanner_.Peek() == '_';
  if (introduced_) {
    scanner_.ExpectText("_binary");
    scanner_.SkipSpace();
  }
  return BeginLiteral();
}

bool SqlValues::BeginLiteral() {
  quote_ = '\'';
  switch (scanner_.Peek()) {
    case '\'':
    case '"':
      kind_ = Kind::kString;
      quote_ = static_cast<char>(scanner_.Get());
      break;
    case 'N':
    case 'n':
      scanner_.ExpectText("NULL");
      return false;
    case 'X':
    case 'x':
      kind_ = Kind::kHex;
      scanner_.ExpectText("x'");
      break;
    case 'B':
    case 'b':
      kind_ = Kind::kBits;
      scanner_.ExpectText("b'");
      break;
    default:
      kind_ = scanner_.AcceptText("0x") ? Kind::kHex : Kind::kNumber;
      quote_ = 0;
  }
  return true;
}

bool SqlValues::ReadValue(Buffer& out, size_t room) {
  switch (kind_) {
    case Kind::kNumber:
      scanner_.ReadNumber(out, RowBatch::kSmallValue);
      break;
    case Kind::kString:
      if (!scanner_.ReadString(quote_, backslash_, out, room)) return false;
      break;
    case Kind::kHex:
      if (!scanner_.ReadHex(out, room)) return false;
      if (quote_ != 0 && !scanner_.Accept(quote_)) scanner_.FailExpecting("a hexadecimal digit");
      break;
    case Kind::kBits:
      ReadBits(out);
  }
  if (converted_) scanner_.ExpectText(" USING UTF8MB4)");
  return true;
}

void SqlValues::ReadBits(Buffer& out) {
  uint64_t value = 0;
  int bits = 0;
  for (; !scanner_.Accept('\''); ++bits) {
    if (bits == 64 || (scanner_.Peek() != '0' && scanner_.Peek() != '1'))
      scanner_.FailExpecting("up to 64 bits");
    value = value << 1 | (scanner_.Get() == '1' ? 1 : 0);
  }
  for (int byte = (bits + 7) / 8; byte-- > 0;) out.Append(static_cast<char>(value >> 8 * byte));
}

}  // namespace headroom
