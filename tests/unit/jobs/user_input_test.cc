#include <gtest/gtest.h>

#include "jobs/input/option_file.h"
#include "jobs/input/resource_file.h"
#include "jobs/output/progress_line.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

std::string DumpWith(const std::string& fields) {
  return "apiVersion: v1\nkind: Secret\n---\napiVersion: headroom.dev/v1alpha1\nkind: Dump\n"
         "metadata: {name: shop}\nspec:\n  database: {host: db, user: 007, port: '3307'}\n  " +
         fields + "\n";
}

TEST(ResourceFile, ReadsTheOneResourceAmongOthers) {
  const Resource resource =
      ParseResource(DumpWith("to: {volume: {claimName: c, path: a/b}}\n  format: CSV\n  runID: "
                             "2026.10\n  resources: {limits: {cpu: 0.5}}"),
                    "f");
  EXPECT_EQ(resource.identity, (RunIdentity{"default", "shop", "2026.10"}));
  EXPECT_EQ(resource.spec.database.user, "007");
  EXPECT_EQ(resource.spec.database.port, 3307);
  EXPECT_EQ(resource.spec.dump.format, Format::kCsv);
  EXPECT_EQ(resource.spec.limits.job_millicores, 500);
  EXPECT_EQ(resource.spec.path, "a/b");
}

TEST(ResourceFile, NamesWhatIsWrong) {
  std::string bomb = "a0: &a0 [x, x]";
  for (int i = 1; i < 30; ++i) bomb += fmt::format("\n  a{0}: &a{0} [*a{1}, *a{1}]", i, i - 1);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "holds 0 resources"},
      {DumpWith("") + "---\n" + DumpWith(""), "holds 2 resources"},
      {DumpWith(""), "spec.to is required"},
      {DumpWith("table: [a.b]"), "spec has no field \"table\""},
      {DumpWith("tables: a.b"), "spec.tables must be a list"},
      {DumpWith("tables:\n  - !shop.tmp\n  - a.b"), "put quotes around"},
      {DumpWith("threads: 0"), "spec.threads must be a whole number from 1 to 256"},
      {DumpWith("threads: 1\n  threads: 2"), "line 10: threads is given twice"},
      {DumpWith("resources: {limits: {memory: 1GB}}"),
       "spec.resources.limits.memory must be a quantity"},
      {DumpWith("to: {volume: {path: a/../..}}"), "without \"..\""},
      {DumpWith("to: {volume: {}, s3: {bucket: b}}"), "spec.to must be either a volume or s3"},
      {DumpWith("to: {s3: {bucket: 's3://b/p'}}"), "only a bucket's name"},
      {DumpWith("to: {s3: {bucket: b, path: p}}"), "spec.to.s3 has no field \"path\""},
      {DumpWith("to: [unclosed"), "not valid YAML"},
      {DumpWith(bomb), "aliases expanded"},
      {DumpWith("a: &a [*a]"), "32 levels"},
      {std::string(100'000, '['), "not valid YAML"},
  };
  for (const auto& [text, phrase] : cases) {
    EXPECT_THAT([yaml = text] { ParseResource(yaml, "f"); }, Fails(Reason::kInvalidSpec, phrase));
  }
}

TEST(OptionFile, ReadsAsTheMysqlClientDoes) {
  const auto options = ParseOptionFile(
      "# top\r\n[mysqld]\r\nuser=mysql\r\n\r\n[Client]\r\nskip-ssl\r\nUSER = a\\sb\\x # who\r\n"
      "password='a#\"b' # secret\r\nssl_ca=old\r\n[headroom]\r\nssl-ca=new",
      "f");
  EXPECT_EQ(options, (std::map<std::string, std::string>{
                         {"user", "a b\\x"}, {"password", "a#\"b"}, {"ssl-ca", "new"}}));
  EXPECT_THAT([] { ParseOptionFile("\npassword=x", "f"); },
              Fails(Reason::kInvalidSpec, "f, line 2"));
}

TEST(ProgressBar, FitsTheTerminal) {
  const Progress progress{"Dumping", 50, 3, 16, 0, 160 * kMiB, 80 * kMiB, 63, 4};
  EXPECT_EQ(ProgressBar(progress, 80),
            "[#####-----] Dumping 50%  3/16 tables  160 MiB  80 MiB/s  ETA 1m3s  4 threads");
  EXPECT_EQ(ProgressBar(progress, 20).size(), 19);
  Progress waiting = progress;
  waiting.waiting_for = "ReplicaLag";
  waiting.waiting_detail = "db-1:3306 is 45s behind";
  EXPECT_TRUE(ProgressBar(waiting, 80).ends_with("ReplicaLag: db-1:3306 is 45s behind"));
}

}  // namespace
}  // namespace headroom
