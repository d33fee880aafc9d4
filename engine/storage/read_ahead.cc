#include "engine/storage/read_ahead.h"

namespace headroom {
namespace {

constexpr Bytes kBlock = 256 * kKiB;
constexpr size_t kLeastRoom = 1 * kKiB;  // A source may need room for more than a byte.

}  // namespace

ReadAhead::ReadAhead(Source& source, Budget& budget)
    : source_(source),
      blocks_{Buffer(budget, kBlock, "a read buffer"), Buffer(budget, kBlock, "a read buffer")},
      filled_(std::async(std::launch::async, [this] { Fill(blocks_.front()); })) {}

size_t ReadAhead::Read(std::span<char> out) {
  if (unread_.empty() && filled_.valid()) {
    filled_.get();
    unread_ = blocks_.at(coming_).view();
    coming_ = 1 - coming_;
    if (!ended_) filled_ = std::async(std::launch::async, [this] { Fill(blocks_.at(coming_)); });
  }
  if (unread_.empty() && error_) std::rethrow_exception(error_);
  const size_t size = unread_.copy(out.data(), out.size());
  unread_.remove_prefix(size);
  return size;
}

void ReadAhead::Fill(Buffer& block) try {
  for (block.Clear(); !ended_ && block.room() >= kLeastRoom;) {
    const size_t size = source_.Read(block.spare());
    block.Grow(size);
    ended_ = size == 0;
  }
} catch (...) {
  error_ = std::current_exception();
  ended_ = true;
}

}  // namespace headroom
