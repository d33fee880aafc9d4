#include "engine/extract/writer/journal.h"

#include <gtest/gtest.h>

#include "engine/dumpfile/layout.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

using testing::ElementsAre;

// One table, cut at 10 and 20. The middle span is dumped.
class JournalTest : public testing::Test {
 protected:
  void SetUp() override {
    const Column key = DescribeColumn("k", "int", 0, "");
    tables_ = {{.name = {"d", "t"}, .columns = {key}, .key = {key}}};
    folder_.Write("schema", "1");
    folder_.Write("rows", "123");
    journal_.Start({"2026-01-31T08:00:00Z", "42"});
    journal_.Begun(tables_[0], {"schema", 1});
    journal_.WasCut(tables_[0], {}, {{{first_}, {middle_}}, last_}, 2);
    journal_.Dumped(tables_[0], middle_, 1, {{{"rows", 3}, 10}});
  }

  TableProgress Resume() {
    dumped_.assign(1, {});
    return Journal(*storage_, false).Resume(tables_, dumped_).at(0);
  }

  const Span first_{{}, {"10"}};
  const Span middle_{{"10"}, {"20"}};
  const Span last_{{"20"}, {}};
  TemporaryFolder folder_;
  std::unique_ptr<Storage> storage_ = OpenStorage(folder_.path());
  Journal journal_{*storage_, false};
  std::vector<Table> tables_;
  std::vector<DumpedTable> dumped_;
};

TEST_F(JournalTest, LeavesTheSpansThatHaveNoFiles) {
  const TableProgress progress = Resume();
  EXPECT_THAT(progress.pending, ElementsAre(first_, last_));
  EXPECT_EQ(progress.chunks, 2);
  EXPECT_EQ(dumped_[0].Rows(), 10);
  EXPECT_EQ(ReadJournalHead(*storage_).value().timestamp, "42");
}

TEST_F(JournalTest, AFileOfAnotherSizeIsDumpedAgain) {
  folder_.Write("rows", "12");
  EXPECT_THAT(Resume().pending, ElementsAre(first_, middle_, last_));
  EXPECT_EQ(dumped_[0].Rows(), 0);
}

TEST_F(JournalTest, AnAlteredTableStartsOver) {
  tables_[0].columns.push_back(DescribeColumn("added", "int", 0, ""));
  EXPECT_FALSE(Resume().begun);
  EXPECT_EQ(dumped_[0].Rows(), 0);
}

TEST_F(JournalTest, DamagedAndForgedLinesAreSkipped) {
  storage_->Append(kJournalFile, std::string(100'000, '[') + "\n{\"event\": \"dum");
  journal_.WasCut(tables_[0], first_, {{{{{}, {"1) OR (1"}}}}, Span{{"1) OR (1"}, {"10"}}}, 3);
  journal_.Dumped(tables_[0], last_, 2, {});
  EXPECT_THAT(Resume().pending, ElementsAre(first_));
}

}  // namespace
}  // namespace headroom
