#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "engine/sql/client/connection.h"

namespace headroom {

// Finds out whether it is the server that keeps a job from moving. It asks nothing while the job
// moves, or if its statements have no label to identify them.
class LockWaitDetector {
 public:
  LockWaitDetector(Connection& control, std::string label)
      : control_(control), label_(std::move(label)) {}

  // Returns what the job is waiting for: "Lock", "Statement", or "" for neither. Call it often.
  std::string_view Cause();

 private:
  std::string_view Ask();

  Connection& control_;
  std::string label_;
  uint64_t pulses_ = 0;
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
  std::string_view cause_;
};

}  // namespace headroom
