#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "engine/memory/buffer.h"
#include "engine/storage/storage.h"

namespace headroom {

// Reads a source on a second thread, a few blocks ahead of its own reader. That gets an error of
// the source after all the bytes before it. Nothing else may use the source while this exists.
class ReadAhead final : public Source {
 public:
  ReadAhead(Source& source, Budget& budget);

  size_t Read(std::span<char> out) override;

 private:
  void TakeBlock();
  void FillBlocks(const std::stop_token& stop);
  // Returns false at the source's end or error.
  bool Fill(Buffer& block);

  Source& source_;
  std::deque<Buffer> blocks_;  // They are used in a ring.
  std::string_view unread_;
  std::exception_ptr error_;  // The other thread has it until `ended_`.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t filled_ = 0;
  size_t taken_ = 0;  // The reader may still be in the last of these.
  bool ended_ = false;

  std::jthread filler_;  // It comes last, since it uses the rest.
};

}  // namespace headroom
