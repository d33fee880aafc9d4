#include "engine/analyze/watchdog.h"

#include <spdlog/spdlog.h>

namespace headroom {

Watchdog::~Watchdog() {
  try {
    KillAll();
  } catch (const std::exception& error) {
    spdlog::debug("Cannot stop the running ANALYZE: {}", error.what());
  }
}

bool Watchdog::Run(Connection& connection, const std::function<void()>& statement) {
  std::unique_lock lock(mutex_);
  const SessionId id{KillerOf(connection), connection.Integer("SELECT CONNECTION_ID()")};
  if (id.first != nullptr) killed_[id] = false;
  lock.unlock();
  const auto was_killed = [&] {
    lock.lock();
    const auto entry = killed_.extract(id);
    return !entry.empty() && entry.mapped();
  };
  try {
    statement();
  } catch (const SqlError& error) {
    if (!was_killed() || error.reason() == Reason::kServerLost) throw;
    return false;
  }
  return !was_killed();
}

Connection* Watchdog::KillerOf(Connection& session) {
  constexpr int kMostTries = 32;
  const auto instance_of = [&](Connection& connection) {
    return link_.traits().kill_reaches_every_instance ? "" : ReadServerIdentity(connection);
  };
  const std::string instance = instance_of(session);
  for (int tries = 0; tries < kMostTries && !killers_.contains(instance); ++tries) {
    auto connection = link_.ConnectAside({});
    const std::string reached = instance_of(*connection);
    killers_.try_emplace(reached, std::move(connection));
  }
  return killers_[instance].get();
}

void Watchdog::KillAll() {
  constexpr unsigned kNoSuchThread = 1094;
  const std::scoped_lock lock(mutex_);
  for (auto& [id, killed] : killed_) {
    killed = true;
    try {
      id.first->Execute(fmt::format("{} {}", link_.traits().kill_query, id.second));
    } catch (const SqlError& error) {
      if (error.code() != kNoSuchThread) throw;
    }
  }
}

}  // namespace headroom
