#include <gmock/gmock.h>

#include "engine/binlog/events/bytes.h"
#include "engine/binlog/events/walker.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::binlog {
namespace {

struct Listener final : Visitor {
  void OnUnsupported(const std::string& what) override { heard.push_back(what); }
  void OnEnd(const Transaction& transaction) override { heard.push_back(transaction.Display()); }

  std::vector<std::string> heard;
};

std::string EventBytes(Type type, std::string_view body, uint16_t flags = 0) {
  std::string bytes;
  AppendEvent({60, type, 7, 0, flags, body}, "", /*checksummed=*/false, bytes);
  return bytes;
}

TEST(WalkerTest, AnUnknownEventIsNamedUnlessItSaysThatItMayBeIgnored) {
  std::string gtid;
  PutFixed(gtid, 23, 8);
  PutFixed(gtid, 0, 5);
  Listener listener;
  Walker walker(Numbering::kMariadbGtids, kMiB, listener);
  walker.Take(EventBytes(Type::kMariadbGtid, gtid));
  walker.Take(EventBytes(static_cast<Type>(99), "", /*flags=*/0x80));
  walker.Take(EventBytes(static_cast<Type>(98), ""));
  walker.Take(EventBytes(Type::kXid, "12345678"));
  walker.Take(EventBytes(Type::kIncident, ""));
  EXPECT_THAT(
      listener.heard,
      testing::ElementsAre("an event of the unknown type 98", "0-7-23 at 1970-01-01T00:01:00Z",
                           testing::HasSubstr("an incident"), "at 1970-01-01T00:01:00Z"));
}

TEST(WalkerTest, AnEventMustMatchItsChecksumAndFitTheJob) {
  std::string bytes;
  AppendEvent({.type = Type::kXid, .body = "12345678"}, "", /*checksummed=*/true, bytes);
  EXPECT_EQ(ParseEvent(bytes, /*checksummed=*/true).body, "12345678");
  bytes[kHeaderBytes] = '0';
  EXPECT_THAT([&] { ParseEvent(bytes, /*checksummed=*/true); },
              Fails(Reason::kDumpDamaged, "checksum"));
  EXPECT_THAT([] { RequireEventFits(32 * kMiB, LargestEvent(128 * kMiB)); },
              Fails(Reason::kRowTooLarge, "208Mi"));
  EXPECT_EQ(LargestEvent(208 * kMiB), 32 * kMiB);
}

TEST(PositionTest, MysqlsGtidsMayHaveHoles) {
  const std::string uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
  const auto parse = [&](const std::string& ranges) {
    return Position::Parse(Numbering::kMysqlGtids, uuid + ranges).value_or(Position());
  };
  Position position = parse(":1-5:7:tag:1-2");
  EXPECT_TRUE(position.Covers(parse(":2-4:tag:2")));
  EXPECT_FALSE(position.Covers(parse(":5-7")));
  position.Add({Numbering::kMysqlGtids, uuid, 6});
  EXPECT_EQ(position.Text(), uuid + ":1-7," + uuid + ":tag:1-2");
}

TEST(PositionTest, MariadbsNumberFromAnotherServerIsAnotherTransaction) {
  const auto parse = [](std::string_view text) {
    return Position::Parse(Numbering::kMariadbGtids, text).value_or(Position());
  };
  EXPECT_TRUE(parse("0-2-10,1-1-4").Covers(parse("0-1-9")));
  EXPECT_FALSE(parse("0-2-10").Covers(parse("0-1-10")));
  EXPECT_FALSE(parse("0-2-10").Covers(parse("0-2-10,1-1-4")));
}

}  // namespace
}  // namespace headroom::binlog
