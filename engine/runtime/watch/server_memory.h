#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "engine/sql/dialect/dialect.h"

namespace headroom {

// What SQL shows of a server's memory. Thread-safe.
class ServerMemory {
 public:
  // Finds out what the account can read. Both arguments must outlive it.
  ServerMemory(const Dialect& dialect, Connection& control);

  // What the server holds with full buffers and nobody at work.
  Bytes baseline() const { return baseline_; }
  bool measured() const { return measured_; }

  // As Dialect::SettledMemory().
  Bytes Settled() const { return dialect_.SettledMemory(control_); }
  // Empty if it is not measured, or if one instance of several is slow to answer.
  std::optional<MemoryUse> Read() const;

  // The sessions, by their ids, whose peak counts.
  void Follow(int64_t session);
  void Forget(int64_t session);
  // The most that one of them has held, or 0 if the account cannot tell.
  Bytes PeakOfSessions();

 private:
  const Dialect& dialect_;
  Connection& control_;
  Bytes baseline_;
  bool measured_ = true;
  std::mutex mutex_;
  std::vector<int64_t> sessions_;
  bool sees_peaks_ = true;
};

}  // namespace headroom
