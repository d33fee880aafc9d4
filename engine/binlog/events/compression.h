#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/binlog/events/event.h"

struct ZSTD_DCtx_s;

namespace headroom::binlog {

// Undoes MySQL's compression of whole transactions, and MariaDB's of single events.
class Decompressor {
 public:
  // No event may be larger than `largest` afterwards.
  explicit Decompressor(Bytes largest);

  // Calls `take` with the event itself, or with each one that it stands for. A transaction is never
  // held whole.
  void Expand(const Event& event, const std::function<void(const Event&)>& take);

 private:
  void ExpandPayload(const Event& payload, const std::function<void(const Event&)>& take);
  // Returns the event as `type`, with what follows the first `plain` bytes of its body inflated.
  Event Inflated(Event event, Type type, size_t plain);

  Bytes largest_;
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string room_;
};

}  // namespace headroom::binlog
