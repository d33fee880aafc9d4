#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "engine/source/csv/cell_reader.h"
#include "engine/source/csv/decoder.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::csv {
namespace {

using Grid = std::vector<std::vector<std::string>>;

// Gives `head` and then `tail` without end, `step` bytes at a time.
class Trickle final : public Source {
 public:
  Trickle(std::string_view head, size_t step, std::string_view tail = "")
      : rest_(head), tail_(tail), step_(step) {}

  size_t Read(std::span<char> out) override {
    if (rest_.empty()) rest_ = tail_;
    const size_t size = rest_.copy(out.data(), std::min(out.size(), step_));
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
  std::string_view tail_;
  size_t step_;
};

Grid GridOf(Source& source, const Syntax& syntax, std::vector<int64_t>* lines = nullptr) {
  std::array<char, kKiB> window{};
  CellReader reader(source, window, {"f"}, syntax);
  Grid grid;
  while (reader.BeginRow()) {
    if (lines != nullptr) lines->push_back(reader.line());
    for (grid.emplace_back(); !reader.cell().ends_row;) {
      std::string& text = grid.back().emplace_back(reader.Next().text);
      while (reader.cell().continues) text += reader.Next().text;
      if (reader.cell().null) text = "(null)";
    }
  }
  return grid;
}

Grid GridOf(std::string_view text, const Syntax& syntax = {}) {
  Trickle source(text, 1);
  return GridOf(source, syntax);
}

std::string Decoded(std::string_view bytes, const std::string& encoding) {
  Trickle source(bytes, 1);
  Decoder decoder(source, "f", encoding);
  return ReadAll(decoder, "f", kMiB);
}

TEST(CsvCells, AnyGridSurvivesAnyWayOfSavingIt) {
  EXPECT_TRUE(rc::check([] {
    const auto cell =
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("a ,;\t\"\\\r\nN")));
    Grid grid = *rc::gen::resize(
        8, rc::gen::container<Grid>(rc::gen::container<std::vector<std::string>>(cell)));
    const Syntax syntax{.separator = *rc::gen::element(',', ';', '\t')};
    std::string text;
    for (std::vector<std::string>& row : grid) {
      row.emplace_back("x");  // So that it is not an empty row.
      for (const std::string& value : row) {
        const bool quoted =
            value.find_first_of({syntax.separator, '"', '\r', '\n'}) != value.npos ||
            *rc::gen::arbitrary<bool>();
        if (quoted) text += '"';
        for (const char c : value) text.append(c == '"' ? 2 : 1, c);
        if (quoted) text += '"';
        text += syntax.separator;
      }
      text.pop_back();
      text += *rc::gen::element<std::string>("\n", "\r\n", "\r", "\r\r\n", "\n \n");
    }
    Trickle source(text, *rc::gen::inRange<size_t>(1, 20));
    RC_ASSERT(GridOf(source, syntax) == grid);
  }));
}

TEST(CsvCells, QuotesCountOnlyAtTheStartOfACell) {
  EXPECT_EQ(GridOf(R"(5" disk, "a,b" ,"""",)"), (Grid{{"5\" disk", "a,b", "\"", ""}}));
  EXPECT_EQ(GridOf("\"a\" b\t\"", {.separator = '\t', .quotes = false}), (Grid{{"\"a\" b", "\""}}));
}

TEST(CsvCells, BackslashesAreTextUnlessAsked) {
  EXPECT_EQ(GridOf(R"(C:\new,\N,"a\")"), (Grid{{"C:\\new", "\\N", "a\\"}}));
  EXPECT_EQ(GridOf("a\\,b\\\nc,\\N,\\\\N,\"\\\"\\t\"", {.escapes = true}),
            (Grid{{"a,b\nc", "(null)", "\\N", "\"\t"}}));
  EXPECT_EQ(GridOf(R"("\N", \N ,\No,N)", {.escapes = true, .trims = true}),
            (Grid{{"(null)", "(null)", "No", "N"}}));
}

TEST(CsvCells, SpacesAreKeptUnlessAsked) {
  EXPECT_EQ(GridOf(" a  b ,\" c \""), (Grid{{" a  b ", " c "}}));
  EXPECT_EQ(GridOf(" a  b ,\" c \"", {.trims = true}), (Grid{{"a  b", " c "}}));
}

TEST(CsvCells, EmptyRowsAreSkippedAndCountedAsLines) {
  Trickle source("a\r\n\r\n , ,\r\"\",\"\"\n\"b\r\n\rc\"\n\"\"\nd\n,,", 1);
  std::vector<int64_t> lines;
  EXPECT_EQ(GridOf(source, {}, &lines), (Grid{{"a"}, {"b\r\n\rc"}, {""}, {"d"}}));
  EXPECT_EQ(lines, (std::vector<int64_t>{1, 5, 8, 9}));
}

TEST(CsvCells, MalformedTextNamesItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a\n\"b\nc\n", "f, line 2: a quote opens here and is never closed"},
      {"a\n\"b\n\"c\"\n",
       "f, line 2: text follows the closing quote of a cell that runs on to line 3"},
      {R"("a\"b")", "--backslash-escapes"},
      {"a\n" + std::string(2000, ' '), "f, line 2: a run of spaces or separators passes the limit"},
  };
  for (const auto& [text, phrase] : cases)
    EXPECT_THAT([file = text] { GridOf(file); }, Fails(Reason::kDumpDamaged, phrase));
  EXPECT_THAT([] { GridOf("a\\", {.escapes = true}); }, Fails(Reason::kDumpDamaged, "backslash"));
}

TEST(CsvCells, EndlessInputMeetsALimit) {
  const auto read = [](const std::string& tail) {
    return [tail] {
      Trickle source("a\n", kKiB, tail);
      GridOf(source, {});
    };
  };
  EXPECT_THAT(read("a,"), Fails(Reason::kDumpDamaged, "line 2: the row has more cells than"));
  EXPECT_THAT(read(std::string(200, ',') + "\n"),
              Fails(Reason::kDumpDamaged, "line 2: the empty rows from here on pass the limit"));
}

TEST(CsvDecoder, ConvertsTheEncodingThatIsNamed) {
  using namespace std::string_literals;
  EXPECT_EQ(Decoded("Zoë 😀", ""), "Zoë 😀");
  EXPECT_EQ(Decoded("Zo\xEB \x80", "windows-1252"), "Zoë €");
  EXPECT_EQ(Decoded("\xFF\xFEZ\0\x3D\xD8\x00\xDE"s, "UTF-16"), "Z😀");
  EXPECT_EQ(Decoded("\x95\x5C", "SHIFT_JIS"), "表");
  EXPECT_EQ(Decoded("Ha", "CP1258"), "Ha");  // It holds the last letter back.
}

TEST(CsvDecoder, InvalidTextNamesItsLineAndTheOption) {
  EXPECT_THAT(
      [] { Decoded("a\r\nb\rc\nZo\xEB!", ""); },
      Fails(Reason::kDumpDamaged, "f, line 4: the text is not valid UTF-8 at the byte 0xEB"));
  EXPECT_THAT([] { Decoded("Zo\xC3", ""); }, Fails(Reason::kDumpDamaged, "--encoding"));
  for (const std::string name : {"klingon", "UTF-8//IGNORE"})
    EXPECT_THAT([&] { Decoded("", name); }, Fails(Reason::kInvalidSpec, "iconv -l"));
}

}  // namespace
}  // namespace headroom::csv
