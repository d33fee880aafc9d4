#include "engine/runtime/watch/server_memory.h"

namespace headroom {

ServerMemory::ServerMemory(const Dialect& dialect, Connection& control)
    : dialect_(dialect), control_(control), baseline_(dialect.BaselineMemory(control)) {
  try {
    measured_ = dialect_.MemoryInUse(control_, baseline_).has_value();
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    measured_ = error.reason() != Reason::kAccessDenied;
  }
}

// An instance that did not answer at first may do so later.
std::optional<MemoryUse> ServerMemory::Read() const {
  if (!measured_ && !dialect_.traits().has_instances) return std::nullopt;
  try {
    return dialect_.MemoryInUse(control_, baseline_);
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    return std::nullopt;
  }
}

void ServerMemory::Follow(int64_t session) {
  const std::scoped_lock lock(mutex_);
  sessions_.push_back(session);
}

void ServerMemory::Unfollow(int64_t session) {
  const std::scoped_lock lock(mutex_);
  std::erase(sessions_, session);
}

Bytes ServerMemory::PeakOfSessions() {
  std::unique_lock lock(mutex_);
  if (sessions_.empty() || !sees_peaks_) return 0;
  const std::vector<int64_t> sessions = sessions_;
  lock.unlock();
  try {
    return dialect_.PeakOfSessions(control_, sessions);
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    lock.lock();
    sees_peaks_ = false;
    return 0;
  }
}

}  // namespace headroom
