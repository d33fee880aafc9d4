#include "engine/runtime/watch/lock_wait_detector.h"

#include <utility>

#include "engine/base/pulse.h"

namespace headroom {
namespace {

constexpr std::chrono::seconds kPatience(5);

}  // namespace

std::string_view LockWaitDetector::Cause() {
  const auto now = std::chrono::steady_clock::now();
  if (const uint64_t pulses = Pulses().load(); std::exchange(pulses_, pulses) != pulses) {
    since_ = now;
    cause_ = "";
  } else if (!label_.empty() && now - since_ >= kPatience) {
    since_ = now;
    cause_ = Ask();
  }
  return cause_;
}

// Every account may list its own sessions. The list has the first 100 characters of a statement.
std::string_view LockWaitDetector::Ask() {
  constexpr size_t kSeconds = 5;
  constexpr size_t kState = 6;
  constexpr size_t kInfo = 7;
  const std::string mark = (" " + label_ + " ").substr(0, 80);
  std::string_view cause;
  try {
    control_.Query("SHOW PROCESSLIST", [&](const Row& row) {
      if (row.size() <= kInfo || !Contains(row[kInfo], mark) || row.Integer(kSeconds) < 2) return;
      if (cause != "Lock") cause = Contains(row[kState], " lock") ? "Lock" : "Statement";
    });
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
  }
  return cause;
}

}  // namespace headroom
