#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "engine/sql/dialect/dialect.h"

namespace headroom {

// Reads a server's memory use, as far as SQL shows it. It is thread-safe.
class ServerMemory {
 public:
  // Finds out what the account can read. Both arguments must outlive it.
  ServerMemory(const Dialect& dialect, Connection& control);

  // Returns what the server holds with full buffers and nobody at work.
  Bytes baseline() const { return baseline_; }
  bool measured() const { return measured_; }

  // Returns Dialect::SettledMemory().
  Bytes Settled() const { return dialect_.SettledMemory(control_); }
  // Returns the memory in use, or nothing if it is not measured or one instance of several is slow
  // to answer.
  std::optional<MemoryUse> Read() const;

  // These add and remove a session, by its id, among those that PeakOfSessions() covers.
  void Follow(int64_t session);
  void Unfollow(int64_t session);
  // Returns the most memory that one followed session has held, or 0 if the account cannot tell.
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
