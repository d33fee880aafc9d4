// Plans a dump of 100,000 made-up tables and 50 TB for 200 pods, with no server. Prints the time,
// the memory and the balance, and the size of the resource's status after six attempts.
//
//   bench_planning EMPTY_FOLDER

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>

#include "engine/extract/spread/folder.h"
#include "engine/extract/spread/share.h"
#include "engine/load/plan/file_shares.h"
#include "engine/sizing/shard_balance.h"
#include "operator/controller/policy/decide.h"
#include "operator/controller/policy/shards.h"
#include "tests/unit/operator/objects.h"

namespace headroom {
namespace {

constexpr int kTables = 100'000;
constexpr int kColumns = 10;
constexpr double kTotalBytes = 50e12;
constexpr Bytes kRowBytes = 400;
constexpr int kPods = 200;

// The sizes follow Zipf's law, so the largest table holds a fifth of all, and 30 fill a pod each.
std::vector<Table> MakeUpTables() {
  std::vector<double> weights(kTables);
  for (int rank = 0; rank < kTables; ++rank) weights[rank] = std::pow(rank + 1, -1.2);
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): every run plans the same tables.
  std::ranges::shuffle(weights, std::mt19937(42));
  const double scale = kTotalBytes / std::reduce(weights.begin(), weights.end());
  std::vector<Table> tables(kTables);
  for (int i = 0; i < kTables; ++i) {
    Table& table = tables[i];
    table.name = {fmt::format("tenant_{:03}", i / 1000), fmt::format("order_items_{:06}", i)};
    table.estimated_bytes = static_cast<Bytes>(weights[i] * scale);
    table.estimated_rows = table.estimated_bytes / kRowBytes;
    table.columns.reserve(kColumns);
    table.columns = table.key = {DescribeColumn("id", "bigint", 0, "")};
    for (int column = 1; column < kColumns; ++column)
      table.columns.push_back(
          DescribeColumn(fmt::format("column_{}", column), "varchar", 256, "utf8mb4"));
    table.key_index = "PRIMARY";
  }
  return tables;
}

// What the prepare step does, with each table's keys running from 0 to its rows.
void PlanDump(Storage& storage) {
  const std::vector<Table> tables = MakeUpTables();
  const Bytes batch = LeastSpreadBatch(tables);
  // It throws unless the prepare step would accept the job within the default memory.
  Size(JobKind::kDump, {.on_s3 = true, .tables = kTables, .columns = CountEntries(tables, batch)});
  Manifest manifest;
  manifest.tables.reserve(tables.size());
  for (const Table& table : tables) manifest.tables.push_back({.name = table.name});
  TableWork work{tables, manifest.tables, std::vector<TableProgress>(tables.size())};

  Bytes total = 0;
  for (size_t i = 0; i < tables.size(); ++i) total += BytesLeft(work, i);
  const Bytes unit = UnitBytes(total, kPods);
  std::map<size_t, std::vector<SizedSpan>> cut;
  for (size_t i = 0; i < tables.size(); ++i) {
    if (BytesLeft(work, i) <= unit) continue;
    work.progress[i] = {true, SpansOf(tables[i])};
    cut[i] =
        CutEvenly({{}, BytesLeft(work, i)}, "0", std::to_string(tables[i].estimated_rows), unit);
  }
  WriteShares(storage, {{"2026-01-31T08:00:00Z", "42"}, "", batch}, work,
              AssignUnits(work, cut, kPods));
  WriteDraft(storage, manifest, kPods);
}

double PercentOverMean(const std::vector<Bytes>& loads) {
  const auto total = static_cast<double>(std::reduce(loads.begin(), loads.end()));
  if (std::abs(total / kTotalBytes - 1) > 0.001)
    throw Error(Reason::kInternalError, "the shares hold {} bytes", total);
  return 100 * (static_cast<double>(std::ranges::max(loads)) * kPods / total - 1);
}

// From the files, as the shards would find them.
std::vector<Bytes> ReadLoads(const Storage& storage) {
  std::vector<Bytes> loads(kPods);
  for (int index = 0; index < kPods; ++index) {
    for (const Table& table : ReadShare(storage, {index, kPods}, kDefaultJobMemory).tables)
      loads[index] += table.estimated_bytes;
  }
  return loads;
}

// Of an import of that dump.
std::vector<Bytes> PlanImport() {
  const Bytes file_bytes = LeastSpreadBatch(MakeUpTables());
  std::vector<Bytes> sizes;
  for (const Table& table : MakeUpTables()) sizes.push_back(table.estimated_bytes);
  std::vector<DumpedTable> dumped(sizes.size());
  std::vector<const DumpedTable*> tables;
  for (size_t i = 0; i < sizes.size(); ++i) {
    dumped[i].files.resize(sizes[i] / file_bytes + 1, {.bytes = file_bytes});
    dumped[i].files.back().bytes = sizes[i] % file_bytes;
    tables.push_back(&dumped[i]);
  }
  const std::vector<std::vector<int>> shares = AssignFiles(tables, kPods);
  std::vector<Bytes> loads(kPods);
  for (size_t i = 0; i < shares.size(); ++i) {
    for (size_t file = 0; file < shares[i].size(); ++file)
      loads[shares[i][file]] += dumped[i].files[file].bytes;
  }
  return loads;
}

// A pod that ends with a full termination message, which is like no other pod's.
kube::Json TalkativePod(int index, Outcome outcome, const std::string& reason, const Plan& plan) {
  JobResult result{outcome, reason, std::string(2000, 'm'), {{.stage = "Dumping"}, plan}};
  for (int i = 0; i < 50; ++i) {
    if (i < 4) result.notes.push_back(fmt::format("{:n<200}", index * 100 + i));
    result.tables.push_back({fmt::format("{:t<60}", index * 100 + i), kAnalyzed});
  }
  return controller::AsShard(controller::ExitedPod(ExitStatus(result), "", Encode(result)), index);
}

// The largest that it gets while five attempts lose a pod and the sixth succeeds.
size_t StatusBytes() {
  using controller::Decide;
  kube::Json object = controller::DumpObject("shop");
  object["spec"]["parallelism"] = kPods;
  controller::Observation seen{{JobKind::kDump, object}};
  seen.server.status = {"tidb.prod:4000", {}, 64 * kGiB};
  for (int i = 0; i < 50; ++i)
    seen.server.status.pods.push_back(fmt::format("prod/basic-tidb-{}", i));
  size_t largest = 0;
  while (!seen.resource.status.IsFinished()) {
    seen.now += std::chrono::minutes(2);
    seen.attempt = {};
    if (seen.resource.status.HasOpenAttempt()) {
      const controller::AttemptStatus& attempt = seen.resource.status.attempts.back();
      const bool fails = seen.resource.status.attempts.size() < kDefaultMaxAttempts;
      seen.attempt.job = R"({"metadata": {"uid": "01234567-89ab-cdef-0123-456789abcdef"}})"_json;
      seen.attempt.pod = TalkativePod(
          0, Outcome::kSucceeded, attempt.step == SpreadStep::kPrepare ? kPrepared : "Succeeded",
          attempt.plan);
      std::vector<kube::Json> pods;
      for (int index = 0; attempt.step == SpreadStep::kShard && index < kPods; ++index) {
        pods.push_back(TalkativePod(index,
                                    fails && index == 0 ? Outcome::kDisrupted : Outcome::kSucceeded,
                                    "Interrupted", attempt.plan));
      }
      if (!pods.empty()) controller::PickShards(pods, kPods, seen.attempt);
    }
    object["status"] = WriteStatus(Decide(seen).status, object["status"], seen.now);
    seen.resource = {JobKind::kDump, object};
    largest = std::max(largest, object["status"].dump().size());
  }
  if (object["status"]["phase"] != "Succeeded" || object["status"]["plan"]["pods"] != kPods)
    throw Error(Reason::kInternalError, "the run ended as {}", object["status"].dump());
  return largest;
}

// The peak is the process's so far, so it is a step's own only while it rises.
void Report(std::string_view what, const std::function<std::vector<Bytes>()>& plan) {
  const auto start = std::chrono::steady_clock::now();
  const double over = PercentOverMean(plan());
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access)
  const int64_t mebibytes = usage.ru_maxrss / kKiB;
  fmt::print("{}: {:.1f} s, peak {} MiB, fullest pod {:.3f}% over the mean\n", what, took.count(),
             mebibytes, over);
}

}  // namespace
}  // namespace headroom

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (arguments.size() != 2) throw std::invalid_argument("usage: bench_planning EMPTY_FOLDER");
  const auto storage = headroom::OpenStorage(arguments[1]);
  headroom::Report("dump", [&] {
    headroom::PlanDump(*storage);
    return headroom::ReadLoads(*storage);
  });
  headroom::Report("import", headroom::PlanImport);
  fmt::print("status: at most {} bytes\n", headroom::StatusBytes());
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
