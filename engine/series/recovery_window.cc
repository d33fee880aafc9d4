#include "engine/series/recovery_window.h"

#include <algorithm>

#include "engine/binlog/points.h"
#include "engine/memory/cgroup.h"
#include "engine/source/inventory.h"
#include "engine/storage/location.h"

namespace headroom {
namespace {

constexpr size_t kMostListedDumps = 10;
constexpr std::chrono::days kLongestDump(7);

}  // namespace

std::string DescribeBreak(const binlog::Segment& last) {
  if (last.obstacle)
    return fmt::format("a restore needs a dump that is later than {}", last.obstacle->what);
  if (last.gap.empty()) return "";
  return fmt::format("a restore needs a dump that is later than a gap in the archive: {}",
                     last.gap);
}

Coverage SurveyCoverage(const binlog::Archive& archive, const std::string& dumps, Bytes memory,
                        const std::stop_token& stop) {
  const Input place{OpenStorage(dumps, stop)};
  const std::vector<binlog::Chain> chains = archive.Chains();
  const binlog::Segment last = archive.At(archive.last());
  Coverage coverage{{.end = FormatInstant(last.through)}};
  RecoveryWindow& window = coverage.window;
  bool is_certain = true;
  bool has_unfinished = false;
  const auto take = [&](const FoundDump& dump) {
    ThrowIfStopped(stop);
    if (dump.tool != kHeadroom) return;
    if (dump.state == DumpState::kDamaged || dump.state == DumpState::kUnknown) is_certain = false;
    has_unfinished = has_unfinished || dump.state == DumpState::kIncomplete;
    if ((dump.state != DumpState::kComplete && dump.state != DumpState::kPartial) || !dump.manifest)
      return;
    binlog::Anchor anchor = binlog::Anchor::Of(*dump.manifest);
    const bool is_whole = anchor.flaw.empty();
    if (!is_whole && window.dumps_without_position.size() < kMostListedDumps)
      window.dumps_without_position.push_back(fmt::format("{}: {}", dump.location, anchor.flaw));
    // Its other tables can still be restored, and need their segments.
    anchor = binlog::Anchor::Of(*dump.manifest, TableFilter({"*.*", "!*.*"}));
    for (const binlog::Chain& chain : chains) {
      const auto position = binlog::PositionIn(archive, chain, anchor);
      if (!position) continue;
      Tighten(coverage.first_needed,
              std::optional(binlog::FirstSegmentFor(archive, chain, *position)));
      if (is_whole && dump.state == DumpState::kComplete && chain.last == archive.last() &&
          (!last.obstacle || position->Covers(last.obstacle->after)) &&
          (window.start.empty() || dump.started_at < window.start))
        window.start = dump.started_at;
    }
  };
  if (!IsMissing(dumps))
    FindDumps(place, memory, take, [&](const std::string&) { is_certain = false; });
  if (window.start.empty()) window.problem = DescribeBreak(last);
  if (window.start.empty() && window.problem.empty()) {
    window.problem =
        fmt::format("no whole dump under {} has a position that the archive goes on from; take one",
                    place.location());
  }
  // A dump that is still being written has yet to tell its position.
  if (has_unfinished && coverage.first_needed) {
    const auto is_recent = [&](const binlog::Segment& segment) {
      return segment.read_at >= last.read_at - kLongestDump;
    };
    Tighten(coverage.first_needed,
            std::optional(archive.Search({archive.first(), archive.last()}, is_recent)));
  }
  if (!is_certain) coverage.first_needed.reset();
  return coverage;
}

// The descriptions go first and in order, so that none outlasts its data and no hole opens.
void RemoveSegments(Storage& folder, int64_t first, int64_t first_kept) {
  for (int64_t number = first; number < first_kept; ++number)
    folder.Remove(binlog::DescriptionName(number));
  folder.Sync();
  folder.ForEachName([&](const std::string& name) {
    if (binlog::NumberIn(name).value_or(first_kept) < first_kept) folder.Remove(name);
  });
  folder.Sync();
}

}  // namespace headroom
