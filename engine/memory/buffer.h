#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string_view>

#include "engine/base/error.h"
#include "engine/memory/budget.h"

namespace headroom {

// Bytes in one allocation that is charged to a budget and never grows.
class Buffer {
 public:
  Buffer(Budget& budget, Bytes capacity, std::string_view purpose)
      : reservation_(budget, capacity, purpose),
        data_(std::make_unique_for_overwrite<char[]>(capacity)),  // NOLINT(*-avoid-c-arrays)
        capacity_(capacity) {}

  char* data() { return data_.get(); }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  size_t room() const { return capacity_ - size_; }
  std::string_view view() const { return {data_.get(), size_}; }

  // To fill the buffer in place, write into spare() and then Grow() by what was written.
  std::span<char> spare() { return {data_.get() + size_, room()}; }
  void Grow(size_t bytes) { size_ += bytes; }

  // Throws kInternalError unless `bytes` fit. Callers make room first, so an overflow is a bug.
  void Require(size_t bytes) const {
    if (bytes > room()) [[unlikely]] {
      throw Error(Reason::kInternalError, "a buffer of {} bytes overflowed", capacity_);
    }
  }
  void Append(std::string_view bytes) {
    Require(bytes.size());
    if (!bytes.empty()) std::memcpy(data_.get() + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void Append(char byte) {
    Require(1);
    data_[size_++] = byte;
  }

  void Clear() { size_ = 0; }
  void DropFront(size_t bytes) {
    std::memmove(data_.get(), data_.get() + bytes, size_ - bytes);
    size_ -= bytes;
  }

 private:
  Reservation reservation_;
  std::unique_ptr<char[]> data_;  // NOLINT(*-avoid-c-arrays)
  size_t capacity_;
  size_t size_ = 0;
};

}  // namespace headroom
