#include <gmock/gmock.h>

#include "operator/controller/index.h"
#include "operator/controller/objects/job_manifest.h"
#include "operator/metrics/status_metrics.h"
#include "tests/unit/operator/life.h"

namespace headroom::controller {
namespace {

Life ArchiveLife() {
  return {JobKind::kBinlogArchive, Patched(DumpObject("log"), R"({"spec": {
      "to": {"volume": {"claimName": "backups", "path": "log"}},
      "dumps": {"volume": {"claimName": "backups", "path": "nightly"}}}})")};
}

TEST(ArchiveTest, ItHoldsNoServerAndMountsASharedClaimOnce) {
  Life archive = ArchiveLife();
  archive.Launch(ReportingPod(Outcome::kDisrupted, "Interrupted"));
  EXPECT_THAT(IndexResource(JobKind::kBinlogArchive, archive.seen.resource.object),
              testing::IsEmpty());
  const Json pod = BuildJob(archive.seen.resource, {})["spec"]["template"];
  EXPECT_EQ(pod["metadata"]["annotations"][kServerAnnotation], "");
  EXPECT_FALSE(pod["metadata"]["annotations"].contains("karpenter.sh/do-not-disrupt"));
  EXPECT_EQ(pod["spec"]["volumes"].size(), 2U);
  EXPECT_EQ(pod["spec"]["containers"][0]["volumeMounts"].back(),
            R"({"name": "data", "mountPath": "/companion", "readOnly": true})"_json);
}

TEST(ArchiveTest, OnlyAttemptsThatEndSoonUseUpItsRetries) {
  Life archive = ArchiveLife();
  const auto end_after = [&](std::chrono::minutes time) {
    archive.Launch(ReportingPod(Outcome::kDisrupted, "Interrupted"));
    archive.seen.now += time;
    return archive.Shows();
  };
  for (int i = 0; i < 20; ++i) ASSERT_EQ(end_after(std::chrono::hours(1)), "Retrying Interrupted");
  for (int i = 1; i < kDefaultMaxAttempts; ++i) ASSERT_EQ(end_after({}), "Retrying Interrupted");
  EXPECT_EQ(end_after({}), "Failed Interrupted");
}

TEST(ArchiveTest, AFinalErrorGetsOneMorePodAndAnEditResumesIt) {
  Life archive = ArchiveLife();
  archive.Launch(ReportingPod(Outcome::kFailed, "AccessDenied"));
  archive.seen.now += std::chrono::hours(1);
  ASSERT_EQ(archive.Shows(), "Retrying AccessDenied");
  archive.Launch(ReportingPod(Outcome::kFailed, "AccessDenied"));
  ASSERT_EQ(archive.Shows(), "Failed AccessDenied");
  EXPECT_EQ(archive.Shows(), "Failed AccessDenied");
  archive.Edit(R"({"flushInterval": "10s"})");
  EXPECT_EQ(archive.Shows(), "Pending Resumed");
}

TEST(ArchiveTest, ItsWindowIsInTheMetricsUnlessItIsSuspended) {
  const auto gauges = [](bool suspended) {
    const Status status{.phase = Phase::kRunning,
                        .window = {{.end = "1970-01-01T00:01:00.5Z", .problem = "a gap"}}};
    metrics::StatusMetrics scrape;
    scrape.AddRun(
        {JobKind::kBinlogArchive,
         {{"spec", {{"suspend", suspended}}}, {"status", WriteStatus(status, {}, Time())}}});
    std::map<std::string, double> values;
    for (const prometheus::MetricFamily& family : std::move(scrape).Families())
      values[family.name] = family.metric.at(0).gauge.value;
    return values;
  };
  EXPECT_EQ(gauges(false).at("headroom_archive_window_end_timestamp_seconds"), 60);
  EXPECT_EQ(gauges(false).at("headroom_archive_broken"), 1);
  EXPECT_FALSE(gauges(true).contains("headroom_archive_broken"));
}

}  // namespace
}  // namespace headroom::controller
