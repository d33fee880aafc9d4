#include <gtest/gtest.h>

#include "engine/extract/chunks/range_cutter.h"
#include "engine/extract/writer/folder_claim.h"
#include "engine/load/plan/column_fit.h"
#include "engine/load/plan/table_decision.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

TEST(DecideClaim, ARunIsANamespaceANameAndARunId) {
  const Owner run{{"prod", "shop", ""}, "request"};
  EXPECT_EQ(DecideClaim({}, run, false, "here"), Claim::kStart);
  EXPECT_EQ(DecideClaim({.owner = run}, run, false, "here"), Claim::kStartOver);
  EXPECT_EQ(DecideClaim({.owner = run, .complete = true}, run, false, "here"), Claim::kAlreadyDone);
  EXPECT_EQ(DecideClaim({.owner = run, .complete = true}, run, true, "here"), Claim::kStartOver);
  for (const RunIdentity& other : {RunIdentity{"test", "shop", ""}, {"prod", "shop", "2"}, {}}) {
    EXPECT_THAT(
        [&] {
          DecideClaim({.owner = run}, {other, "request"}, true, "here");
        },
        Fails(Reason::kFolderInUse, "prod/shop"));
  }
}

TEST(DecideTable, NeverDestroysOrRepeatsUnasked) {
  using Stage = TableStage;
  using Action = TableAction;
  const std::vector<std::tuple<TableFacts, IfExists, Action>> cases = {
      {{}, IfExists::kFail, Action::kCreate},

      {{.stage = Stage::kDone}, IfExists::kFail, Action::kCreate},
      {{.exists = true}, IfExists::kFail, Action::kRefuseExisting},
      {{.exists = true}, IfExists::kAppend, Action::kAppend},
      {{.exists = true, .transactional = false}, IfExists::kAppend, Action::kRefuseUntransactional},
      {{.stage = Stage::kCreating, .exists = true, .empty = true}, IfExists::kFail, Action::kAdopt},
      {{.stage = Stage::kCreating, .exists = true}, IfExists::kFail, Action::kRefuseExisting},
      {{.stage = Stage::kCreating, .exists = true, .empty = true},
       IfExists::kReplace,
       Action::kReplace},
      {{.stage = Stage::kLoading, .exists = true}, IfExists::kReplace, Action::kResume},
      {{.stage = Stage::kLoading, .exists = true, .counts_rows = true, .empty = true},
       IfExists::kFail,
       Action::kAdopt},
      {{.stage = Stage::kDone, .exists = true}, IfExists::kTruncate, Action::kResume},
  };
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [facts, if_exists, action] = cases[i];
    EXPECT_EQ(DecideTable({.defines = true, .fills = true}, facts, if_exists), action)
        << "case " << i;
  }
}

TEST(DecideTable, CreatesNothingForRowsAlone) {
  const TableChanges rows{.fills = true};
  EXPECT_EQ(DecideTable(rows, {}, IfExists::kTruncate), TableAction::kRefuseMissing);
  EXPECT_EQ(DecideTable(rows, {.exists = true, .empty = true}, IfExists::kFail),
            TableAction::kAdopt);
  EXPECT_EQ(DecideTable(rows, {.exists = true}, IfExists::kFail), TableAction::kRefuseExisting);
}

TEST(DecideTable, DestroysNothingUnasked) {
  for (int bits = 0; bits < 128; ++bits) {
    const auto bit = [&](int n) { return (bits >> n & 1) != 0; };
    const TableChanges changes{bit(0), bit(1), bit(2), bit(3)};
    const TableFacts facts{
        .exists = true, .is_table = bit(4), .empty = bit(5), .transactional = bit(6)};
    for (const IfExists choice : {IfExists::kFail, IfExists::kAppend}) {
      const TableAction action = DecideTable(changes, facts, choice);
      EXPECT_THAT(action, testing::Not(testing::AnyOf(TableAction::kCreate, TableAction::kReplace,
                                                      TableAction::kTruncate)))
          << bits;
      if (changes.destroys && !changes.defines) {
        EXPECT_EQ(action, TableAction::kRefuseExisting) << bits;
      }
    }
    EXPECT_NE(DecideTable(changes, facts, IfExists::kTruncate), TableAction::kReplace) << bits;
  }
}

TEST(FindMisfits, NamesWhatAServerWouldChangeWithoutAWarning) {
  const auto table = [](const char* column) {
    return fmt::format("CREATE TABLE `t` (\n  `c` {},\n  KEY (`c`)\n)", column);
  };
  const std::vector<std::tuple<const char*, const char*, bool>> cases = {
      {"int(11) NOT NULL", "bigint NOT NULL AUTO_INCREMENT", true},
      {"int DEFAULT NULL COMMENT ' NOT NULL'", "int NOT NULL AUTO_INCREMENT", false},
      {"decimal(6,2)", "decimal(6,1)", true},  // This one warns.
      {"decimal(6,2)", "int", false},
      {"datetime(6)", "datetime", false},
      {"datetime", "timestamp(3) NULL", true},
      {"timestamp NULL", "timestamp NOT NULL", false},
      {"double", "float", false},
      {"float", "double", true},
      {"double", "double(7,2)", false},
      {"varchar(9)", "char(9)", false},
      {"enum('a','b')", "mediumtext", true},
      {"varbinary(4)", "binary(4)", false},
      {"point", "int", false},
      {"int", "int GENERATED ALWAYS AS (1) STORED", false},
      {"int GENERATED ALWAYS AS (1) STORED", "date", true},
  };
  for (const auto& [from, to, fits] : cases) {
    EXPECT_EQ(FindMisfits(table(from), table(to)).empty(), fits) << from << " into " << to;
  }
}

// Rows with the keys 1, 2, 3 and these widths. Above 100 bytes a row is wide; a chunk holds 1,000.
Cut CutRows(const std::vector<Bytes>& widths, bool table_ended) {
  const Column key{.name = "k", .kind = ValueKind::kNumber, .orderable = true};
  const Table table{.columns = {key}, .key = {key}};
  RangeCutter cutter(table, {}, 100, 1000);
  for (size_t i = 0; i < widths.size(); ++i)
    cutter.Add(std::array{std::to_string(i + 1)}, {&widths[i], 1});
  return cutter.Finish(table_ended);
}

auto IsSegment(const char* condition, Bytes widest_row, Bytes widest_scanned) {
  return testing::FieldsAre(condition, widest_row, widest_row, widest_scanned, testing::_, 0,
                            false);
}

TEST(RangeCutter, KeepsWideRowsApartAndChargesTheRowAfterARange) {
  using testing::ElementsAre;
  const Cut cut = CutRows({10, 20, 500, 600, 700, 30}, true);
  ASSERT_EQ(cut.chunks.size(), 2U);
  EXPECT_EQ(cut.chunks[0].span, (Span{{}, {"4"}}));
  EXPECT_THAT(cut.chunks[0].segments,
              ElementsAre(IsSegment("(t.`k` <= 2)", 20, 500),
                          IsSegment("(t.`k` > 2) AND (t.`k` <= 4)", 600, 700)));
  EXPECT_EQ(cut.chunks[1].span, (Span{{"4"}, {}}));
  EXPECT_THAT(cut.chunks[1].segments,
              ElementsAre(IsSegment("(t.`k` > 4) AND (t.`k` <= 5)", 700, 700),
                          IsSegment("(t.`k` > 5)", 30, 30)));
  EXPECT_FALSE(cut.rest);
}

TEST(RangeCutter, LeavesTheRestToTheNextCut) {
  const Cut cut = CutRows({10, 20, 900}, false);
  EXPECT_THAT(cut.chunks.at(0).segments, testing::ElementsAre(IsSegment("(t.`k` <= 2)", 20, 900)));
  EXPECT_EQ(cut.rest, Span{{"2"}});

  EXPECT_THAT(CutRows({}, true).chunks.at(0).segments, testing::ElementsAre(IsSegment("", 0, 0)));

  const Cut long_cut = CutRows(std::vector<Bytes>(5000, 1000), true);
  EXPECT_LT(long_cut.chunks.size(), 300);
  EXPECT_EQ(long_cut.rest, Span{{std::to_string(long_cut.chunks.size())}});
}

}  // namespace
}  // namespace headroom
