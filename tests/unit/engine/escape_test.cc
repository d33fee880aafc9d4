#include "engine/sql/syntax/escape.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "engine/rows/scanner.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

// Buffers of the exact size, so that a sanitizer sees any access past them.
TEST(ByteSet, StopsWhereItsBytewiseTwinDoes) {
  constexpr ByteSet<3> kSet({'\0', '\'', '\xFF'});
  for (size_t size = 0; size < 70; ++size) {
    for (size_t place = 0; place <= size; ++place) {
      for (const char member : {'\0', '\'', '\xFF'}) {
        std::vector<char> in(size);
        for (size_t i = 0; i < size; ++i)
          in[i] = i == place || i == place + 3 ? member : static_cast<char>(100 + i);
        std::vector<char> out(size);
        std::vector<char> twin(size);
        ASSERT_EQ(kSet.CopyUntil({in.data(), size}, out.data()), place);
        ASSERT_EQ(kSet.CopyUntilBytewise({in.data(), size}, twin.data()), place);
        ASSERT_EQ(std::string_view(out.data(), place), std::string_view(twin.data(), place));
      }
    }
  }
}

std::string Escaped(std::string_view bytes, const Escapes& escapes) {
  std::vector<char> out(2 * bytes.size());
  return {out.data(), escapes.Write(bytes, out.data())};
}

TEST(Escapes, HaveTheirLetters) {
  const std::string bytes("a\0\n\r\\'\"\x1A\tz", 10);
  EXPECT_EQ(Escaped(bytes, kSqlEscapes), "a\\0\\n\\r\\\\\\'\\\"\\Z\tz");
  EXPECT_EQ(Escaped(bytes, kCsvEscapes), "a\\0\\n\\r\\\\'\\\"\x1A\tz");
  EXPECT_EQ(Escaped(bytes, kLoadDataEscapes), "a\\0\\n\\r\\\\'\"\x1A\\tz");
}

// It is long enough for several stretches.
std::string AwkwardText() {
  const auto awkward = rc::gen::elementOf(std::string("\0\n\r\\\\\\'\"\x1A\t%_", 12));
  return *rc::gen::container<std::string>(
      *rc::gen::inRange<size_t>(0, 10 * kStretch),
      rc::gen::weightedOneOf<char>(
          {{1, awkward}, {*rc::gen::inRange(1, 40), rc::gen::arbitrary<char>()}}));
}

RC_GTEST_PROP(Escapes, AreThoseOfEachByteAlone, ()) {
  const std::string bytes = AwkwardText();
  for (const Escapes* escapes : {&kSqlEscapes, &kCsvEscapes, &kLoadDataEscapes}) {
    std::string expected;
    for (const char byte : bytes) expected += Escaped({&byte, 1}, *escapes);
    RC_ASSERT(Escaped(bytes, *escapes) == expected);
  }
}

// Returns the value, and the line on which it ends.
std::pair<std::string, int64_t> Scanned(std::string_view literal, Scanner::Backslash backslash,
                                        Bytes read_ahead, size_t room) {
  Budget budget(kMiB);
  Buffer scratch(budget, read_ahead, "text");
  StringSource source(literal);
  Scanner scanner(source, "text", scratch);
  std::string value;
  for (bool ended = false; !ended;) {
    Buffer out(budget, static_cast<Bytes>(room), "a value");
    ended = scanner.ReadString('\'', backslash, out, room);
    value += out.view();
  }
  return {value, scanner.line()};
}

RC_GTEST_PROP(Scanner, DecodesWhatWasEscaped, ()) {
  const std::string bytes = AwkwardText();
  const size_t room = *rc::gen::inRange<size_t>(1, 1000);
  RC_ASSERT(
      Scanned(Escaped(bytes, kSqlEscapes) + "' " + bytes, Scanner::Backslash::kSql, 4 * kKiB, room)
          .first == bytes);
}

RC_GTEST_PROP(Scanner, DecodesAnyTextAsItDoesByteByByte, ()) {
  std::string literal = AwkwardText();
  std::erase(literal, '\'');
  literal += " '";
  for (const auto backslash :
       {Scanner::Backslash::kPlain, Scanner::Backslash::kSql, Scanner::Backslash::kLoadData})
    RC_ASSERT(Scanned(literal, backslash, 4 * kKiB, 1000) == Scanned(literal, backslash, 1, 1));
}

}  // namespace
}  // namespace headroom
