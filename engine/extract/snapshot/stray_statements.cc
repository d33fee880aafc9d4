#include "engine/extract/snapshot/stray_statements.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "engine/base/clock.h"

namespace headroom {
namespace {

constexpr std::string_view kSessions =
    "SELECT CONCAT(ID, ' ', USER, '@', HOST), ID FROM information_schema.PROCESSLIST WHERE ";

}  // namespace

void StrayStatements::Remember(const Snapshot& snapshot) {
  const auto remember = [&](Session& session) {
    session.connection().Query(std::string(kSessions) + "ID = CONNECTION_ID()",
                               [&](const Row& row) { sessions_.emplace_back(row[0]); });
  };
  for (const auto& reader : snapshot.sessions) remember(*reader);
  if (snapshot.holder) remember(*snapshot.holder);
}

void StrayStatements::Kill(const Server& server) const {
  if (sessions_.empty()) return;
  std::stop_source deadline;
  const std::jthread timer([&](const std::stop_token& done) {
    if (Sleep(std::chrono::seconds(5), done)) deadline.request_stop();
  });
  try {
    const auto connection = server.Connect(kMiB, deadline.get_token());
    std::vector<int64_t> ids;
    connection->Query(std::string(kSessions) + "COMMAND = 'Query'", [&](const Row& row) {
      if (std::ranges::count(sessions_, row[0]) > 0) ids.push_back(row.Integer(1));
    });
    for (const int64_t id : ids) {
      try {
        connection->Execute(fmt::format("KILL {}", id));
      } catch (const SqlError& error) {
        spdlog::debug("{}", error.what());  // It has ended by itself.
      }
    }
  } catch (const Error& error) {
    spdlog::warn("A statement of the dump may still run on the server: {}.", error.what());
  }
}

}  // namespace headroom
