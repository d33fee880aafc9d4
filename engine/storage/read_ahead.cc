#include "engine/storage/read_ahead.h"

namespace headroom {
namespace {

constexpr size_t kBlocks = 4;
constexpr Bytes kBlock = 128 * kKiB;
constexpr size_t kLeastRoom = 1 * kKiB;  // A source may need room for more than a byte.

}  // namespace

ReadAhead::ReadAhead(Source& source, Budget& budget) : source_(source) {
  while (blocks_.size() < kBlocks) blocks_.emplace_back(budget, kBlock, "a read buffer");
  filler_ = std::jthread([this](const std::stop_token& stop) { FillBlocks(stop); });
}

size_t ReadAhead::Read(std::span<char> out) {
  if (unread_.empty()) TakeBlock();
  if (unread_.empty() && error_) std::rethrow_exception(error_);
  const size_t size = unread_.copy(out.data(), out.size());
  unread_.remove_prefix(size);
  return size;
}

// Only the last block can be empty.
void ReadAhead::TakeBlock() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return taken_ < filled_ || ended_; });
  if (taken_ < filled_) unread_ = blocks_[taken_++ % kBlocks].view();
  changed_.notify_one();
}

void ReadAhead::FillBlocks(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return filled_ - taken_ < kBlocks - 1; };
  while (!ended_ && changed_.wait(lock, stop, has_room) && !stop.stop_requested()) {
    Buffer& block = blocks_[filled_ % kBlocks];
    lock.unlock();
    const bool goes_on = Fill(block);
    lock.lock();
    ++filled_;
    ended_ = !goes_on;
    changed_.notify_one();
  }
}

bool ReadAhead::Fill(Buffer& block) try {
  for (block.Clear(); block.room() >= kLeastRoom;) {
    const size_t size = source_.Read(block.spare());
    if (size == 0) return false;
    block.Grow(size);
  }
  return true;
} catch (...) {
  error_ = std::current_exception();
  return false;
}

}  // namespace headroom
