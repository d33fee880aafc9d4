#include "engine/rows/delimited_rows.h"

#include <algorithm>
#include <array>

#include "engine/rows/text_row_source.h"
#include "engine/sql/syntax/escape.h"

namespace headroom {
namespace {

constexpr size_t kLongestMark = 16;

using Coding = DelimitedLayout::Coding;

constexpr std::array<int8_t, 256> kBase64Values =
    DigitValues({"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"});

// Turns a stream of hexadecimal or base64 digits into bytes.
class DigitDecoder {
 public:
  explicit DigitDecoder(Coding coding) : hex_(coding == Coding::kHex) {}

  // Returns false if `digit` is not one. Base64 may be padded, and broken into lines.
  bool Add(char digit, Buffer& out) {
    const int8_t value = (hex_ ? kHexValues : kBase64Values)[static_cast<unsigned char>(digit)];
    if (value < 0) return !hex_ && (digit == '=' || digit == '\n');
    const int width = hex_ ? 4 : 6;
    bits_ = bits_ << width | static_cast<unsigned>(value);
    if ((count_ += width) >= 8) out.Append(static_cast<char>(bits_ >> (count_ -= 8)));
    return true;
  }

  bool IsWhole() const { return count_ < (hex_ ? 4 : 6); }

 private:
  bool hex_;
  unsigned bits_ = 0;
  int count_ = 0;
};

class DelimitedSyntax {
 public:
  DelimitedSyntax(Scanner& scanner, DelimitedLayout layout)
      : columns(layout.columns), scanner_(scanner), layout_(std::move(layout)) {
    for (const std::string& mark :
         {layout_.field_end, layout_.line_end, layout_.quote, layout_.escape}) {
      if (!mark.empty()) is_mark_.at(static_cast<unsigned char>(mark[0])) = true;
    }
    for (Bytes bytes = 0; layout_.has_header && !scanner_.AcceptText(layout_.line_end); ++bytes) {
      if (scanner_.Get() == Scanner::kEnd) break;
      if (bytes == kMiB) scanner_.Fail("the header is longer than the limit of 1 MiB");
    }
  }

  bool BeginRow() {
    if (scanner_.Peek() == Scanner::kEnd) return false;
    if (!scanner_.AcceptText(layout_.line_start)) scanner_.FailExpecting("the start of a row");
    return true;
  }

  bool BeginValue(size_t column) {
    if (column > 0 && !scanner_.AcceptText(layout_.field_end)) {
      scanner_.Fail(
          fmt::format("the row ends after {} of {}", column, Count(std::ssize(columns), "value")));
    }
    coding_ = layout_.codings[column];
    decoder_ = DigitDecoder(coding_);
    quoted_ = !layout_.quote.empty() && scanner_.Accept(layout_.quote[0]);
    if (quoted_) return true;
    const bool spells_null = !layout_.quote.empty() || layout_.escape.empty();
    return !(spells_null && AcceptField("NULL")) &&
           !(!layout_.escape.empty() && AcceptField(layout_.escape + "N"));
  }

  bool ReadValue(Buffer& out, size_t room) {
    for (const size_t end = out.size() + room; out.size() < end;) {
      const std::string_view window = scanner_.Ahead(1).substr(0, end - out.size());
      const size_t plain =
          std::ranges::find_if(window, [&](unsigned char c) { return is_mark_.at(c); }) -
          window.begin();
      if (plain > 0) {
        Add(window.substr(0, plain), out);
        scanner_.Advance(plain);
      } else if (AcceptEnd()) {
        if (!decoder_.IsWhole()) scanner_.Fail("an encoded value is cut short");
        return true;
      } else {
        const char c = ReadMarked();
        Add({&c, 1}, out);
      }
    }
    return false;
  }

  void EndRow() {
    if (!scanner_.AcceptText(layout_.line_end)) scanner_.FailExpecting("the end of the row");
  }

  std::vector<std::string> columns;

 private:
  bool FieldEndsAfter(size_t bytes) {
    const std::string_view ahead = scanner_.Ahead(bytes + kLongestMark).substr(bytes);
    return ahead.empty() || ahead.starts_with(layout_.field_end) ||
           ahead.starts_with(layout_.line_end);
  }

  bool AcceptField(std::string_view text) {
    return scanner_.Sees(text) && FieldEndsAfter(text.size()) && scanner_.AcceptText(text);
  }

  bool AcceptEnd() { return quoted_ ? AcceptField(layout_.quote) : FieldEndsAfter(0); }

  char ReadMarked() {
    const auto get = [&] {
      if (scanner_.Peek() == Scanner::kEnd) scanner_.Fail("the file ends inside a value");
      return static_cast<char>(scanner_.Get());
    };
    const char c = get();
    if (quoted_ && c == layout_.quote[0]) {
      scanner_.Accept(c);
      return c;
    }
    return !layout_.escape.empty() && c == layout_.escape[0] ? Unescape(get()) : c;
  }

  void Add(std::string_view bytes, Buffer& out) {
    if (coding_ == Coding::kPlain) return out.Append(bytes);
    for (const char digit : bytes) {
      if (!decoder_.Add(digit, out))
        scanner_.Fail("an encoded value holds a byte that is no digit");
    }
  }

  Scanner& scanner_;
  DelimitedLayout layout_;
  std::array<bool, 256> is_mark_{};
  bool quoted_ = false;
  Coding coding_ = Coding::kPlain;
  DigitDecoder decoder_{coding_};
};

}  // namespace

std::unique_ptr<RowSource> OpenDelimitedRows(Source& input, const std::string& name,
                                             Buffer& scratch, const DelimitedLayout& layout) {
  if (layout.field_end.empty() || layout.line_end.empty() || layout.field_end == layout.line_end ||
      std::max({layout.field_end.size(), layout.line_start.size(), layout.line_end.size()}) >
          kLongestMark ||
      layout.quote.size() > 1 || layout.escape.size() > 1 || layout.columns.empty() ||
      layout.columns.size() > kMostColumns) {
    throw Error(Reason::kUnsupportedDump,
                "the columns and separators of {} do not tell its values apart; dump again with "
                "the tool's defaults",
                name);
  }
  return std::make_unique<TextRowSource<DelimitedSyntax>>(input, name, scratch, layout);
}

}  // namespace headroom
