#include <gtest/gtest.h>

#include "jobs/protocol/messages.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

TEST(Protocol, ProgressAndPlanSurviveTheirLine) {
  const ProgressReport report{{"Loading", 42, 1, 2, 3, 4, 5, 6, 7, "Lock"},
                              Size(JobKind::kImport, {})};
  const auto decoded = DecodeProgress(Encode(report));
  ASSERT_TRUE(decoded);
  EXPECT_EQ(decoded->progress, report.progress);
  EXPECT_EQ(decoded->plan, report.plan);
}

TEST(Protocol, OtherLinesAreNeitherProgressNorOutcome) {
  const std::string line = Encode(ProgressReport{});
  EXPECT_FALSE(DecodeResult(line));
  for (const std::string& text :
       {line.substr(0, 20), std::string("panic"), std::string("[]"), std::string()}) {
    EXPECT_FALSE(DecodeProgress(text)) << text;
  }
}

// A Job that an earlier release started goes on writing this.
TEST(Protocol, ReadsVersion1AndIgnoresWhatIsNew) {
  const auto result = DecodeResult(
      R"({"protocol":1,"event":"outcome","outcome":"ServerLost","reason":"HostUnreachable",
      "message":"m","progress":{"rows":7,"later":true},"later":[]})");
  ASSERT_TRUE(result);
  EXPECT_EQ(result->last.progress.rows, 7);
  EXPECT_EQ(ExitStatus(*result), 75);
}

TEST(Protocol, AnyResultFitsATerminationMessage) {
  JobResult result{
      .reason = "SQLFailed", .message = "\xFF" + std::string(9000, '\x01'), .notes = {"kept"}};
  result.table = result.file = result.hint = std::string(9000, 't');
  result.last.plan = Size(JobKind::kAnalyze, {});
  result.tables.assign(500, {"d.t", "Failed", "why"});
  const std::string line = Encode(result);
  EXPECT_LT(line.size(), 4096);
  const auto decoded = DecodeResult(line);
  ASSERT_TRUE(decoded);
  EXPECT_EQ(decoded->notes, result.notes);
  EXPECT_TRUE(decoded->file.starts_with("ttt"));
  EXPECT_FALSE(decoded->tables.empty());
}

TEST(Protocol, APartialDumpLosesItsNotesBeforeItsOmissions) {
  const JobResult result{.reason = "Partial",
                         .notes = std::vector<std::string>(100, std::string(100, 'n')),
                         .omissions = {{"view", "shop.v", std::string(200, 'w')}}};
  EXPECT_LT(Encode(result).size(), 4096U);
  EXPECT_EQ(DecodeResult(Encode(result)).value_or(JobResult()).omissions, result.omissions);
}

TEST(Protocol, TheNewestThousandBackupsArriveAndTheRestAreCounted) {
  std::vector<Backup> backups(1003, {"nightly-1", "2026-01-01T00:00:00Z", kGiB});
  backups.front() = {"nightly-2", "2026-01-02T00:00:00Z", 1, BackupState::kPartial, true, "then"};
  const JobResult decoded =
      DecodeResult(Encode(JobResult{.backups = backups})).value_or(JobResult());
  backups.resize(1000);
  EXPECT_EQ(decoded.backups, backups);
  EXPECT_EQ(decoded.unlisted_backups, 3);
}

TEST(Protocol, AStepCarriesItsRetentionAndNoPlan) {
  const Assignment prune{.step = JobStep::kPrune,
                         .schedule = "nightly",
                         .prune = {7, std::chrono::days(30), {"nightly-1"}, true}};
  const std::string text = Encode(prune);
  const Assignment decoded = DecodeAssignment(text);
  EXPECT_EQ(Encode(decoded), text);
  EXPECT_EQ(decoded.prune.max_age, prune.prune.max_age);
  EXPECT_EQ(decoded.prune.keep, prune.prune.keep);
  // A release that knows no steps insists on a plan, and so cannot take this for a dump.
  EXPECT_FALSE(nlohmann::json::parse(text).contains("plan"));
}

TEST(Protocol, AnAssignmentOfAnotherVersionIsRefused) {
  const Assignment assignment{.name = "shop",
                              .spec = {{"threads", 2}},
                              .server_memory = kGiB,
                              .plan = Size(JobKind::kDump, {})};
  auto json = nlohmann::json::parse(Encode(assignment));
  EXPECT_EQ(DecodeAssignment(json.dump()).server_memory, kGiB);
  json["protocol"] = 2;
  EXPECT_THAT([&] { DecodeAssignment(json.dump()); },
              Fails(Reason::kInvalidSpec, "operator's image"));
}

TEST(Protocol, TheServersUseIsOptional) {
  Assignment assignment{.plan = Size(JobKind::kDump, {})};
  EXPECT_FALSE(nlohmann::json::parse(Encode(assignment)).contains("serverMemoryUse"));
  EXPECT_EQ(DecodeAssignment(Encode(assignment)).server_use, std::nullopt);
  assignment.server_use = kGiB + 1;
  EXPECT_EQ(DecodeAssignment(Encode(assignment)).server_use, kGiB + 1);
}

TEST(Protocol, NoGrowthOfTheHistoryListDiffersFromAnUnknownOne) {
  for (const auto growth : std::vector<std::optional<int64_t>>{std::nullopt, 0, 5'000'000'000}) {
    const std::string line = Encode(ProgressReport{{.history_list_growth = growth}});
    EXPECT_EQ(Contains(line, "historyListGrowth"), growth.has_value());
    EXPECT_EQ(DecodeProgress(line).value().progress.history_list_growth, growth);
  }
}

}  // namespace
}  // namespace headroom
