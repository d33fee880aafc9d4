#include "engine/binlog/archive.h"

#include <algorithm>
#include <array>

#include "engine/base/locate.h"

namespace headroom::binlog {
namespace {

// A description has the GTIDs of every server that the database has had, three times.
constexpr Bytes kLongestDescription = 4 * kMiB;

Segment ReadDescription(const Storage& folder, const std::string& name) {
  return ParseDescription(ReadAll(*folder.Open(name), name, kLongestDescription), name);
}

// Events are small, and a decompressor works best in large steps.
class BufferedSource final : public Source {
 public:
  explicit BufferedSource(Source& source) : source_(source), block_(128 * kKiB, '\0') {}

  size_t Read(std::span<char> out) override {
    if (unread_.empty()) unread_ = {block_.data(), source_.Read(block_)};
    const size_t size = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(size);
    return size;
  }

 private:
  Source& source_;
  std::string block_;
  std::string_view unread_;
};

}  // namespace

Archive::Archive(const Storage& folder) : folder_(folder) {
  bool is_marked = false;
  bool has_idled = false;
  folder.ForEachName([&](const std::string& name) {
    is_marked = is_marked || name == kArchiveFile;
    has_idled = has_idled || name == kIdleFile;
    const std::optional<int64_t> number = NumberIn(name);
    if (!number || !name.ends_with(".json")) return;
    first_ = empty() ? *number : std::min(first_, *number);
    last_ = std::max(last_, *number);
  });
  if (empty() && !is_marked) {
    throw Error(Reason::kDumpNotFound, "{} is no archive of a binary log; check the path",
                folder.location());
  }
  if (empty()) return;
  newest_ = At(last_);
  if (!has_idled) return;
  try {
    const Segment idle = ReadDescription(folder, kIdleFile);
    if (idle.number == last_ && idle.data == newest_->data) newest_ = idle;
  } catch (const Error& error) {
    // Nothing depends on it: without it the archive only seems to end earlier.
    if (error.reason() != Reason::kDumpDamaged) throw;
  }
}

Segment Archive::At(int64_t number) const {
  if (number == last_ && newest_) return *newest_;
  const std::string name = DescriptionName(number);
  if (!folder_.WrittenAt(name)) {
    if (!folder_.WrittenAt(DescriptionName(first_)))
      throw Error(Reason::kSourceChanged, "{} was pruned while it was read", folder_.location());
    throw Error(Reason::kDumpDamaged, "{} lacks {}; restore it from another copy",
                folder_.location(), name);
  }
  Segment segment = ReadDescription(folder_, name);
  if (segment.number != number)
    throw Error(Reason::kDumpDamaged, "{} describes another segment", name);
  return segment;
}

std::vector<Chain> Archive::Chains() const {
  std::vector<Chain> chains;
  for (int64_t last = last_; last >= first_; last = chains.back().first - 1)
    chains.push_back({std::max(first_, At(last).chain), last});
  return chains;
}

int64_t Archive::Search(Chain chain, const std::function<bool(const Segment&)>& is_reached) const {
  int64_t low = chain.first;
  for (int64_t high = chain.last + 1; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (is_reached(At(middle))) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

SegmentReader::SegmentReader(const Archive& archive, std::span<const age::Identity> identities,
                             Bytes job_memory, std::stop_token stop)
    : archive_(archive),
      largest_event_(LargestEvent(job_memory)),
      stop_(std::move(stop)),
      budget_(job_memory),
      reader_(archive.folder(), Compression::kZstd, budget_, identities) {}

void SegmentReader::Read(const Segment& segment, Visitor& visitor) {
  const std::string& name = segment.data.name;
  if (name.empty()) return;
  const auto damaged = [&](std::string_view how) {
    return Error(Reason::kDumpDamaged, "{} in {} {}; restore it from another copy", name,
                 archive_.folder().location(), how);
  };
  Locating({.file = name}, [&] {
    if (!archive_.folder().WrittenAt(name)) throw damaged("is missing");
    reader_.Open(name);
    BufferedSource events(reader_);
    std::array<char, kMagic.size()> magic{};
    events.Read(magic);
    Walker walker(segment.to.numbering(), largest_event_, visitor);
    bool is_first = true;
    for (std::string bytes; ReadEvent(events, largest_event_, bytes);) {
      ThrowIfStopped(stop_);
      walker.Take(bytes);
      // The format description is from the start of the server's file.
      if (std::exchange(is_first, false)) walker.MoveTo(segment.end.file, segment.start_offset);
    }
    if (walker.is_open() || reader_.checksum() != segment.data.checksum)
      throw damaged("does not match its checksum");
  });
}

}  // namespace headroom::binlog
