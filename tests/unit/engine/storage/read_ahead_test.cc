#include "engine/storage/read_ahead.h"

#include <gtest/gtest.h>

#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

std::string Numbers(size_t bytes) {
  std::string text;
  while (text.size() < bytes) text += std::to_string(text.size());
  return text.substr(0, bytes);
}

class FailingSource final : public Source {
 public:
  explicit FailingSource(std::string_view text) : text_(text) {}

  size_t Read(std::span<char> out) override {
    if (const size_t size = text_.Read(out)) return size;
    throw Error(Reason::kStorageFailed, "it broke");
  }

 private:
  StringSource text_;
};

class ReadingAhead : public testing::TestWithParam<size_t> {
 protected:
  Budget budget_{kMiB};
  std::string text_ = Numbers(GetParam());
};

TEST_P(ReadingAhead, GivesTheSourcesBytes) {
  StringSource source(text_);
  ReadAhead ahead(source, budget_);
  EXPECT_TRUE(ReadAll(ahead, "text", kGiB) == text_);
  EXPECT_EQ(ReadAll(ahead, "text", kGiB), "");
}

TEST_P(ReadingAhead, GivesAnErrorAfterAllTheBytesBeforeIt) {
  FailingSource source(text_);
  ReadAhead ahead(source, budget_);
  std::string read;
  const auto read_on = [&] {
    std::array<char, 1000> block{};
    while (const size_t size = ahead.Read(block)) read.append(block.data(), size);
  };
  EXPECT_THAT(read_on, Fails(Reason::kStorageFailed, "it broke"));
  EXPECT_TRUE(read == text_);
}

TEST(ReadAhead, LeavesTheRestOfTheSourceUnreadWhenItsReaderStops) {
  Budget budget(kMiB);
  const std::string text = Numbers(2 * kMiB);
  StringSource source(text);
  std::array<char, 10> block{};
  EXPECT_EQ(ReadAhead(source, budget).Read(block), block.size());
  EXPECT_GT(ReadAll(source, "text", kGiB).size(), kMiB);
}

INSTANTIATE_TEST_SUITE_P(Sizes, ReadingAhead,
                         testing::Values(0, 1, 256 * kKiB, 512 * kKiB, 1'000'000));

}  // namespace
}  // namespace headroom
