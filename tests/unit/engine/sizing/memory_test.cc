#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "engine/memory/buffer.h"
#include "engine/memory/cgroup.h"
#include "engine/storage/codec.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

TEST(Budget, ChargesBeforeAllocatingAndUndoesARefusal) {
  Budget budget(100);
  {
    Buffer first(budget, 60, "the first");
    EXPECT_THAT([&] { const Buffer second(budget, 41, "the second"); },
                Fails(Reason::kMemoryLimitTooSmall, "the second"));
    EXPECT_EQ(budget.used(), 60);
    EXPECT_THAT([&] { first.Append(std::string(61, 'x')); }, Fails(Reason::kInternalError));
  }
  EXPECT_EQ(budget.used(), 0);
}

Bytes HeapInUse() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<Bytes>(heap.uordblks + heap.hblkhd);
}

TEST(Codec, AllocatesNoMoreThanItCharges) {
  std::string plain(4 * kMiB, '\0');
  std::ranges::generate(plain, [random = std::minstd_rand()]() mutable { return random() % 16; });
  std::string packed(5 * kMiB, '\0');
  std::string block(64 * kKiB, '\0');
  for (const Compression compression : {Compression::kZstd, Compression::kGzip}) {
    Budget budget(kGiB);
    Bytes before = HeapInUse();
    const auto compressor = MakeCompressor(compression, budget);
    std::string_view in = plain;
    const size_t size = compressor->Run(in, packed, false).produced;
    EXPECT_LE(HeapInUse() - before, budget.used());

    before = HeapInUse() - budget.used();
    const auto decompressor = MakeDecompressor(compression, budget);
    for (in = {packed.data(), size}; !in.empty();) decompressor->Run(in, block, false);
    EXPECT_LE(HeapInUse() - before, budget.used());
  }
}

TEST(Cgroup, V2TakesTheTightestAncestor) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup", "0::/pods/job\n");
  root.Write("sys/fs/cgroup/pods/memory.max", "134217728\n");
  root.Write("sys/fs/cgroup/pods/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/pods/job/memory.max", "max\n");
  root.Write("sys/fs/cgroup/pods/job/cpu.max", "50000 100000\n");
  const CgroupLimits limits = ReadCgroupLimits(root.path());
  EXPECT_EQ(limits.memory, 128 * kMiB);
  EXPECT_EQ(limits.millicores, 500);
}

TEST(Cgroup, V1InAContainerThatSeesTheHostsPath) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup",
             "4:memory:/kubepods/abc\n3:cpuset:/\n2:cpu,cpuacct:/kubepods/abc\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "67108864\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  const CgroupLimits limits = ReadCgroupLimits(root.path());
  EXPECT_EQ(limits.memory, 64 * kMiB);
  EXPECT_EQ(limits.millicores, 2000);
}

TEST(Cgroup, V1WithoutLimits) {
  const TemporaryFolder root;
  root.Write("proc/self/cgroup", "4:memory:/\n1:cpu:/\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  root.Write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  const CgroupLimits limits = ReadCgroupLimits(root.path());
  EXPECT_EQ(limits.memory, std::nullopt);
  EXPECT_EQ(limits.millicores, std::nullopt);
}

}  // namespace
}  // namespace headroom
