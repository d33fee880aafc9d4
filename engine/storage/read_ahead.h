#pragma once

#include <array>
#include <exception>
#include <future>

#include "engine/memory/buffer.h"
#include "engine/storage/storage.h"

namespace headroom {

// Reads a source on a second thread, one block ahead of its own reader. That gets an error of the
// source after all the bytes before it. Nothing else may use the source while this exists.
class ReadAhead final : public Source {
 public:
  ReadAhead(Source& source, Budget& budget);

  size_t Read(std::span<char> out) override;

 private:
  void Fill(Buffer& block);

  Source& source_;
  std::array<Buffer, 2> blocks_;
  size_t coming_ = 0;  // It is the index of the block that is being filled.
  std::string_view unread_;
  // The other thread has these two until `filled_` is ready.
  bool ended_ = false;
  std::exception_ptr error_;
  std::future<void> filled_;  // It comes last, since its thread uses the rest.
};

}  // namespace headroom
