#include "engine/analyze/watchdog.h"

#include <spdlog/spdlog.h>

namespace headroom {

Watchdog::Watchdog(JobContext& context)
    : connection_(context.ConnectAside({})), server_(ReadServerIdentity(*connection_)) {}

Watchdog::~Watchdog() {
  try {
    KillAll();
  } catch (const std::exception& error) {
    spdlog::debug("Cannot stop the running ANALYZE: {}", error.what());
  }
}

bool Watchdog::Run(Connection& connection, const std::function<void()>& statement) {
  // On another server behind the same address, our session's id is a stranger's.
  if (ReadServerIdentity(connection) != server_) {
    statement();
    return true;
  }
  const int64_t id = connection.Integer("SELECT CONNECTION_ID()");
  {
    const std::scoped_lock lock(mutex_);
    killed_[id] = false;
  }
  const auto was_killed = [&] {
    const std::scoped_lock lock(mutex_);
    return killed_.extract(id).mapped();
  };
  try {
    statement();
  } catch (const SqlError& error) {
    if (!was_killed() || error.reason() == Reason::kServerLost) throw;
    return false;
  }
  return !was_killed();
}

void Watchdog::KillAll() {
  constexpr unsigned kNoSuchThread = 1094;
  const std::scoped_lock lock(mutex_);
  for (auto& [id, killed] : killed_) {
    killed = true;
    try {
      connection_->Execute(fmt::format("KILL QUERY {}", id));
    } catch (const SqlError& error) {
      if (error.code() != kNoSuchThread) throw;
    }
  }
}

}  // namespace headroom
