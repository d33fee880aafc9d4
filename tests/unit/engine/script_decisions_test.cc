#include "engine/load/plan/script/script_decisions.h"

#include <gtest/gtest.h>

#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

// The file has five steps. Its entries are the tables a and b, and the trigger t on b.
class ScriptDecisions : public testing::Test {
 protected:
  static constexpr int64_t kOwner = -7;
  static constexpr int64_t kSteps = 5;

  ScriptDecisions() {
    Budget budget(kMiB);
    Buffer scratch(budget, kKiB, "a buffer");
    StringSource source(
        "CREATE TABLE a (n INT); INSERT INTO a VALUES (1); CREATE TABLE b (n INT); "
        "INSERT INTO b VALUES (2); CREATE TRIGGER t AFTER INSERT ON b FOR EACH ROW DO 0;");
    Script script(source, "f.sql", scratch, {{}, "", "d", kMiB});
    while (script.Next()) outline_.Note(script);
  }

  ScriptEntry& entry(size_t index) { return outline_.entries().at(index); }

  std::vector<Ownership> Ownerships() {
    return {entry(0).ownership, entry(1).ownership, entry(2).ownership};
  }

  std::vector<Omission> Resolve(IfExists if_exists) {
    const std::array entries = {&entry(0), &entry(1), &entry(2)};
    return ResolveEntries(outline_, entries, [&](ScriptEntry& each) {
      const bool exists = existing_.contains(each.destination.name.table);
      DecideEntry(each, exists ? std::optional(each.destination) : std::nullopt, {}, if_exists);
    });
  }

  // An attempt that was to create everything has got that far.
  void Interrupted(int64_t position) {
    file_ = {TableStage::kLoading, {{kPositionSlot, position}, {kStepsSlot, kSteps}}};
    for (size_t i = 0; i < 3; ++i) file_->positions[kFirstOwnershipSlot + i] = 1;
    for (const char* name : {"a", "b"})
      tables_[name] = {TableStage::kLoading, {{kOwnerSlot, kOwner}}};
  }

  Resumption Resume(IfExists if_exists = IfExists::kFail, int64_t steps = kSteps) {
    const auto checkpoint_of = [&](const ScriptEntry& each) -> const StoredTable* {
      const auto found = tables_.find(each.destination.name.table);
      return found == tables_.end() ? nullptr : &found->second;
    };
    const auto exists = [&](const ScriptEntry& each) {
      return existing_.contains(each.destination.name.table);
    };
    return DecideResume(outline_, {file_ ? &*file_ : nullptr, checkpoint_of, exists, kOwner, steps},
                        if_exists);
  }

  ImportOptions options_;
  Outline outline_{{}, options_, false, kMiB};
  std::set<std::string> existing_;
  std::optional<StoredTable> file_;
  std::map<std::string, StoredTable> tables_;
};

TEST_F(ScriptDecisions, NamesEveryTableThatIsInTheWay) {
  existing_ = {"a", "b"};
  EXPECT_THAT([&] { Resolve(IfExists::kFail); }, Fails(Reason::kTableExists, "d.a, d.b"));
}

TEST_F(ScriptDecisions, KeepsATableThatItTruncates) {
  using enum Ownership;
  existing_ = {"a"};
  EXPECT_THAT(Resolve(IfExists::kTruncate), testing::IsEmpty());
  EXPECT_EQ(entry(0).action, TableAction::kTruncate);
  EXPECT_THAT(Ownerships(), testing::ElementsAre(kExisting, kCreated, kCreated));
}

TEST_F(ScriptDecisions, SkipsTheTriggerOfATableThatTheServerCannotHold) {
  using enum Ownership;
  entry(1).obstacle = entry(1).source.Omitted("no such engine");
  EXPECT_THAT(PhrasesFor(Resolve(IfExists::kFail)),
              testing::ElementsAre("the table d.b: no such engine"));
  EXPECT_THAT(Ownerships(), testing::ElementsAre(kCreated, kSkipped, kSkipped));
}

TEST_F(ScriptDecisions, MindsAMisfitOnlyInATableThatStays) {
  existing_ = {"a"};
  entry(0).error_if_existing = Error(Reason::kRowRejected, "it rounds");
  EXPECT_NO_THROW(Resolve(IfExists::kReplace));
  entry(0).action.reset();
  EXPECT_THAT([&] { Resolve(IfExists::kAppend); }, Fails(Reason::kRowRejected, "it rounds"));
}

TEST_F(ScriptDecisions, BeginsAgainIfTheTargetWasNeverCleared) {
  EXPECT_EQ(Resume(), Resumption::kBegin);
  file_ = {TableStage::kCreating};
  EXPECT_EQ(Resume(), Resumption::kBegin);
}

TEST_F(ScriptDecisions, ResumesBeforeATableWhoseCreateMayNotHaveRun) {
  Interrupted(PositionWithin(3));
  existing_ = {"a"};
  EXPECT_EQ(Resume(), Resumption::kResume);
  EXPECT_THAT(Ownerships(), testing::Each(Ownership::kCreated));
}

TEST_F(ScriptDecisions, RefusesToResumeWithoutATableThatItCreated) {
  Interrupted(PositionAfter(3));
  existing_ = {"a"};
  EXPECT_THAT([&] { Resume(); }, Fails(Reason::kTableMissing, "dropped or replaced d.b"));
}

TEST_F(ScriptDecisions, RefusesToResumeIntoATableThatAnotherImportTookOver) {
  Interrupted(PositionAfter(4));
  existing_ = {"a", "b"};
  tables_.erase("a");
  EXPECT_THAT([&] { Resume(); }, Fails(Reason::kTableMissing, "dropped or replaced d.a"));
}

TEST_F(ScriptDecisions, StartsOverOnceAllThatItMadeIsGone) {
  Interrupted(PositionAfter(4));
  EXPECT_EQ(Resume(), Resumption::kStartOver);
}

TEST_F(ScriptDecisions, RefusesToResumeAFileThatNowHasOtherSteps) {
  Interrupted(PositionAfter(2));
  existing_ = {"a"};
  EXPECT_THAT([&] { Resume(IfExists::kFail, kSteps + 1); },
              Fails(Reason::kTableMissing, "the server's version has changed"));
}

TEST_F(ScriptDecisions, PassesOverWhatTheRunFinishedUnderAnotherFilter) {
  using enum Ownership;
  Interrupted(PositionAfter(2));
  existing_ = {"a", "b"};
  tables_["b"] = {TableStage::kDone, {{kOwnerSlot, kOwner - 1}}};
  EXPECT_EQ(Resume(), Resumption::kResume);
  EXPECT_THAT(Ownerships(), testing::ElementsAre(kCreated, kSkipped, kSkipped));
}

TEST_F(ScriptDecisions, NeverAppendsToWhatAnotherFilterLeftUnfinished) {
  existing_ = {"a"};
  tables_["a"] = {TableStage::kLoading, {{kOwnerSlot, kOwner - 1}}};
  EXPECT_THAT([&] { Resume(IfExists::kAppend); }, Fails(Reason::kTableExists, "finish that one"));
  EXPECT_EQ(Resume(IfExists::kReplace), Resumption::kBegin);
}

}  // namespace
}  // namespace headroom
