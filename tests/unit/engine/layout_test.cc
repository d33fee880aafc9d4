#include "engine/dumpfile/layout.h"

#include <gtest/gtest.h>

#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

TEST(Layout, EscapesNamesAsDumplingDoes) {
  EXPECT_EQ(SchemaFileName({"a.b", "x-Schema/é %"}), "a%2Eb.x%2DSchema%2Fé %25-schema.sql");
  EXPECT_EQ(DataFileName({"d", "t"}, 12, 3, Format::kCsv), "d.t.0000000120003.csv");
  EXPECT_EQ(DatabaseFileName(".."), "%2E%2E-schema-create.sql");
}

TEST(Layout, KnowsItsOwnFiles) {
  const TableName longest{std::string(64, '?'), std::string(64, '*')};
  EXPECT_LT(DataFileName(longest, 0, 0, Format::kSql).size(), 200);
  for (const TableName& name : {longest, TableName{"a\nb", "c.d"}}) {
    EXPECT_TRUE(IsDumpFile(DataFileName(name, 0, 0, Format::kSql) + ".zst"));
    EXPECT_TRUE(IsDumpFile(SchemaFileName(name)));
    EXPECT_TRUE(IsDumpFile(DatabaseFileName(name.database) + ".gz"));
  }
  for (const char* other : {"notes.sql", "shop.orders.csv", kOwnerFile})
    EXPECT_FALSE(IsDumpFile(other));
}

// Dumps of this version must open in every later release.
constexpr std::string_view kVersion1 =
    R"({"formatVersion":1,"writtenBy":"headroom 0.1.0","startedAt":"2026-01-31T08:00:00Z",
"finishedAt":"2026-01-31T08:00:09Z","serverVersion":"8.4.2","format":"csv","compression":"gzip",
"snapshot":{"consistency":"flush","binlogFile":"b.000001","binlogPosition":"157","gtidSet":"u:1-5"},
"databases":[{"name":"d","schema":{"name":"d-schema-create.sql.gz","size":1,"xxh128":"aa"}}],"tables":[
{"database":"d","name":"t","consistent":true,"schema":{"name":"d.t-schema.sql.gz","size":2,"xxh128":"bb"},
"charsets":{"c":"latin1"},"files":[{"name":"d.t.0.csv.gz","size":3,"xxh128":"cc","rows":4,"bytes":5,"widestRow":6}]}
]})";

std::string Version1With(std::string_view from, std::string_view to) {
  std::string text(kVersion1);
  return text.replace(text.find(from), from.size(), to);
}

TEST(Manifest, ReadsVersion1) {
  const Manifest manifest = ParseManifest(kVersion1);
  EXPECT_EQ(manifest.compression, Compression::kGzip);
  ASSERT_EQ(manifest.tables.size(), 1);
  EXPECT_EQ(manifest.tables[0].charsets.at("c"), "latin1");
  EXPECT_EQ(manifest.tables[0].files.at(0), (DataFile{{"d.t.0.csv.gz", 3, "cc"}, 4, 5, 6}));
  EXPECT_EQ(
      MetadataText(manifest),
      "Started dump at: 2026-01-31 08:00:00\nSHOW MASTER STATUS:\n\tLog: b.000001\n\tPos: 157\n"
      "\tGTID:u:1-5\n\nFinished dump at: 2026-01-31 08:00:09\n");
}

TEST(Manifest, RefusesWhatItCannotTrust) {
  const std::vector<std::tuple<std::string, Reason, std::string>> cases = {
      {Version1With(":1,", ":3,"), Reason::kUnsupportedDump, "upgrade"},
      {Version1With("\"gzip\"", "\"lz4\""), Reason::kUnsupportedDump, "lz4"},
      {Version1With("d.t.0.csv.gz", "/etc/passwd"), Reason::kDumpDamaged, "/etc/passwd"},
      {Version1With("latin1", "x) SET y=(1"), Reason::kDumpDamaged, "character set"},
      {Version1With("\"rows\":4", "\"rows\":-4"), Reason::kDumpDamaged, "rows"},
      {std::string(kVersion1.substr(0, 500)), Reason::kDumpDamaged, "parse error"},
      {std::string(100'000, '['), Reason::kDumpDamaged, "nests deeper"},
  };
  for (const auto& [text, reason, phrase] : cases) {
    EXPECT_THAT([json = text] { ParseManifest(json); }, Fails(reason, phrase));
  }
}

}  // namespace
}  // namespace headroom
