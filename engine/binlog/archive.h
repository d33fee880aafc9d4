#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/binlog/events/walker.h"
#include "engine/binlog/segment.h"
#include "engine/storage/packed_file.h"

namespace headroom::binlog {

// The segments from one number through another, which have no gap between them.
struct Chain {
  int64_t first = 0;
  int64_t last = 0;
};

// Reads an archive, as it was when it was opened. It fetches only the descriptions that it needs.
class Archive {
 public:
  // Throws kDumpNotFound if the folder is no archive.
  explicit Archive(const Storage& folder);

  const Storage& folder() const { return folder_; }
  bool empty() const { return first_ > last_; }
  int64_t first() const { return first_; }
  int64_t last() const { return last_; }

  // Throws kDumpDamaged if it is missing or damaged.
  Segment At(int64_t number) const;

  // Returns the chains, the newest first.
  std::vector<Chain> Chains() const;

  // Returns the first number of the chain whose segment `is_reached`, or the one after its last.
  // That must hold for all later ones too.
  int64_t Search(Chain chain, const std::function<bool(const Segment&)>& is_reached) const;

 private:
  const Storage& folder_;
  int64_t first_ = 1;
  int64_t last_ = 0;
  std::optional<Segment> newest_;
};

// Reads the transactions of segments, one segment after another.
class SegmentReader {
 public:
  SegmentReader(const Archive& archive, std::span<const age::Identity> identities, Bytes job_memory,
                std::stop_token stop);

  // Throws kDumpDamaged, perhaps after some transactions, unless the file has its checksum.
  void Read(const Segment& segment, Visitor& visitor);

 private:
  const Archive& archive_;
  Bytes largest_event_;
  std::stop_token stop_;
  Budget budget_;
  PackedReader reader_;
};

}  // namespace headroom::binlog
