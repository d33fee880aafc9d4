#include "engine/verify/scratch_databases.h"

#include <spdlog/spdlog.h>

#include <cctype>
#include <set>

#include "engine/sql/catalog/catalog.h"
#include "engine/storage/checksum.h"
#include "engine/storage/storage.h"

namespace headroom {
namespace {

constexpr size_t kStemLength = kScratchPrefix.size() + 12;
// The lock of a job that was lost lasts that long.
constexpr std::chrono::seconds kLockPatience = kLongestSilence + std::chrono::seconds(5);

std::string StemFor(const JobRequest& request) {
  const RunIdentity& run = request.identity;
  const std::string who = run.name.empty() ? OpenStorage(request.location)->location()
                                           : QuoteNames({run.namespace_name, run.name});
  return (std::string(kScratchPrefix) + Checksum::Of(who)).substr(0, kStemLength);
}

bool TryLock(Connection& connection, const std::string& stem, std::chrono::seconds patience) {
  return connection.Integer(
             fmt::format("SELECT GET_LOCK({}, {})", QuoteString(stem), patience.count())) == 1;
}

void Lock(Connection& connection, const std::string& stem) {
  if (TryLock(connection, stem, kLockPatience)) return;
  throw Error(Reason::kLockTimeout,
              "the same restore test is running elsewhere, in the databases {}*; let it end", stem);
}

// A statement outlives the job that sent it, and would keep its table from being dropped.
void EndStatementsIn(Connection& connection, const std::string& stem) {
  std::vector<int64_t> sessions;
  connection.Query(
      fmt::format(
          "SELECT ID FROM information_schema.PROCESSLIST WHERE ID <> CONNECTION_ID() AND USER = "
          "SUBSTRING_INDEX(USER(), '@', 1) AND INSTR(INFO, {}) > 0",
          QuoteString("`" + stem)),
      [&](const Row& row) { sessions.push_back(row.Integer(0)); });
  for (const int64_t session : sessions) {
    try {
      connection.Execute(fmt::format("KILL {}", session));
    } catch (const SqlError& error) {
      if (error.ended_connection()) throw;  // Otherwise it has ended by itself.
    }
  }
}

int64_t DropAll(Connection& connection, const std::string& stem) {
  std::vector<std::string> databases = ListDatabases(connection);
  std::erase_if(databases, [&](const std::string& name) {
    return name != stem && !name.starts_with(stem + "_");
  });
  if (databases.empty()) return 0;
  EndStatementsIn(connection, stem);
  connection.Execute("SET SESSION foreign_key_checks = 0");
  for (const std::string& database : databases) {
    try {
      connection.Execute("DROP DATABASE IF EXISTS " + QuoteName(database));
    } catch (const SqlError& error) {
      throw Error(error.reason(), "cannot drop the scratch database {}: {}", database,
                  error.what());
    }
  }
  return std::ssize(databases);
}

}  // namespace

ScratchDatabases::ScratchDatabases(const JobRequest& request)
    : request_(request), stem_(StemFor(request)) {}

std::string ScratchDatabases::NameFor(size_t place, const std::string& database) const {
  std::string hint = ToLower(database);
  std::erase_if(hint, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  return fmt::format("{}_{}_{:.24}", stem_, place, hint);
}

void ScratchDatabases::Claim(Connection& connection, bool has_named_locks) const {
  if (has_named_locks) Lock(connection, stem_);
  DropAll(connection, stem_);
  if (!has_named_locks) return;
  std::set<std::string> others;
  for (const std::string& name : ListDatabases(connection)) {
    if (name.starts_with(kScratchPrefix) &&
        name.find_first_not_of("0123456789abcdef", kScratchPrefix.size()) >= kStemLength &&
        name.size() >= kStemLength)
      others.insert(name.substr(0, kStemLength));
  }
  for (const std::string& stem : others) {
    if (!TryLock(connection, stem, {})) continue;
    try {
      spdlog::info("Dropped {} that a killed restore test had left",
                   Count(DropAll(connection, stem), "database"));
    } catch (const Error& error) {
      if (error.reason() == Reason::kServerLost || error.reason() == Reason::kInterrupted) throw;
      spdlog::warn("{}", error.what());
    }
    connection.Execute(fmt::format("DO RELEASE_LOCK({})", QuoteString(stem)));
  }
}

int64_t ScratchDatabases::Drop() const {
  const auto connection = Server(request_.endpoint, {}, {}).Connect(kMiB, {});
  try {
    Lock(*connection, stem_);
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;  // Otherwise the server has no named locks.
  }
  return DropAll(*connection, stem_);
}

}  // namespace headroom
