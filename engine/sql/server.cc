#include "engine/sql/server.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "engine/base/clock.h"
#include "engine/sql/client/login.h"
#include "engine/sql/client/variables.h"
#include "engine/sql/dialect/tidb/settings.h"

namespace headroom {
namespace {

// Not strict, because LOAD DATA LOCAL never is: the loader reads the warnings of both its paths.
constexpr std::array<std::string_view, 16> kFixedSettings = {
    "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'",
    "time_zone = '+00:00'",
    "character_set_client = utf8mb4",
    "character_set_connection = utf8mb4",
    "character_set_results = binary",
    "autocommit = 1",
    "completion_type = 0",
    "unique_checks = 1",
    "foreign_key_checks = 0",
    "sql_notes = 1",

    "lc_messages = 'en_US'",
    "sql_select_limit = 18446744073709551615",
    "sql_big_selects = 1",
    "sql_safe_updates = 0",
    "sql_auto_is_null = 0",
    "sql_quote_show_create = 1",
};

// The user's variables may replace these. A parked session must outlast the server's idle timeout,
// and no session should queue behind a metadata lock for the default of a day or a year.
// A pod that dies in mid-upload may never close its socket. The server must give up on it, and free
// its row locks, before the next attempt gives up on those locks (InnoDB: 50 s).
constexpr std::array<std::string_view, 6> kDefaultSettings = {
    "max_error_count = 1024",  "wait_timeout = 86400",   "net_read_timeout = 15",
    "net_write_timeout = 600", "lock_wait_timeout = 60", "explicit_defaults_for_timestamp = 1"};

bool IsFixed(const std::string& name) {
  const std::string start = ToLower(name) + " = ";
  return start == "collation_connection = " || tidb::DecidesExactness(ToLower(name)) ||
         std::ranges::any_of(kFixedSettings,
                             [&](auto setting) { return setting.starts_with(start); });
}

std::string UserSetting(const std::string& name, const std::string& value) {
  static const RE2 kBareValue(R"((?i)-?\d+(\.\d+)?|true|false)");
  return fmt::format("{} = {}", QuoteName(name),
                     RE2::FullMatch(value, kBareValue) ? value : QuoteString(value));
}

}  // namespace

void CheckSessionVariables(const SessionVariables& variables) {
  for (const auto& [name, value] : variables) {
    if (!RE2::FullMatch(name, "[A-Za-z_][A-Za-z0-9_]*")) {
      throw Error(Reason::kInvalidSpec, "\"{}\" is not the name of a session variable",
                  Abbreviate(name, 80));
    }
    if (tidb::ChangesTheInstance(ToLower(name))) {
      throw Error(
          Reason::kInvalidSpec,
          "the variable {} cannot be set, because it would change the whole server; remove it",
          name);
    }
    if (IsFixed(name)) {
      throw Error(
          Reason::kInvalidSpec,
          "the session variable {} cannot be set, because exact rows depend on it; remove it",
          name);
    }
  }
}

bool TrySet(Connection& connection, std::string_view setting) {
  constexpr unsigned kGlobalOnly = 1229;
  constexpr unsigned kReadOnly = 1238;
  try {
    connection.Execute(fmt::format("SET SESSION {}", setting));
    return true;
  } catch (const SqlError& error) {
    const bool refused = error.reason() == Reason::kAccessDenied ||
                         error.code() == kSqlUnknownVariable || error.code() == kGlobalOnly ||
                         error.code() == kReadOnly;
    if (!refused) throw;
    return false;
  }
}

Figures Figures::OfStatus(Connection& connection, std::initializer_list<std::string_view> names) {
  Figures figures;
  connection.Query(
      fmt::format("SHOW GLOBAL STATUS WHERE Variable_name IN ('{}')", fmt::join(names, "', '")),
      [&](const Row& row) { figures.values_[std::string(row[0])] = row.Integer(1); });
  return figures;
}

Figures Figures::OfVariables(Connection& connection,
                             std::initializer_list<std::string_view> names) {
  Figures figures;
  for (const std::string_view name : names) {
    if (const std::optional<std::string> value = ReadVariable(connection, name))
      figures.values_.emplace(name, IsOn(*value) ? 1 : ParseInteger(*value).value_or(0));
  }
  return figures;
}

int64_t Figures::operator[](std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? 0 : found->second;
}

int64_t Figures::Sum() const {
  int64_t sum = 0;
  for (const auto& [name, value] : values_) sum += value;
  return sum;
}

std::chrono::steady_clock::time_point ReadStartTime(Connection& connection) {
  const std::chrono::seconds uptime(connection.Integer("SHOW GLOBAL STATUS LIKE 'Uptime'"));
  return std::chrono::steady_clock::now() - uptime;
}

std::string ReadServerIdentity(Connection& connection) {
  return connection
      .FirstRow("SELECT CONCAT(@@hostname, ':', @@port, ' (server_id ', @@server_id, ')')")
      .at(0);
}

Server::Server(const Endpoint& endpoint, SessionVariables variables, const std::stop_token& stop)
    : endpoint_(NegotiateTls(endpoint)), variables_(std::move(variables)) {
  const std::unique_ptr<Connection> first = Reach(kMiB, stop);
  Connection& connection = *first;
  version_ = connection.FirstRow("SELECT VERSION()").at(0);
  set_up_ = fmt::format("SET SESSION {}", fmt::join(kFixedSettings, ", "));
  connection.Execute(set_up_);
  dialect_ = DialectFor(connection, endpoint_, version_);
  if (endpoint_.needs_one_server && !dialect_->traits().has_instances)
    endpoint_.identity = ReadServerIdentity(connection);

  std::vector<std::string> optional = dialect_->SessionSettings();
  optional.insert(optional.end(), kDefaultSettings.begin(), kDefaultSettings.end());
  for (const std::string& setting : optional) {
    if (TrySet(connection, setting)) set_up_ += ", " + setting;
  }
  for (const auto& [name, value] : variables_) {
    const std::string setting = UserSetting(name, value);
    try {
      connection.Execute("SET SESSION " + setting);
    } catch (const SqlError& error) {
      if (error.ended_connection()) throw;
      throw Error(Reason::kInvalidSpec, "cannot set the session variable {}: {}", name,
                  error.what());
    }
    set_up_ += ", " + setting;
  }
}

std::unique_ptr<Connection> Server::Reach(Bytes max_packet, const std::stop_token& stop) const {
  // Among ten servers that are chosen at random, this misses ours once in 40,000 times.
  constexpr int kMostStrays = 100;
  // A balancer that counts connections chooses ours only once the others have as many.
  constexpr size_t kMostHeld = 32;
  std::vector<std::unique_ptr<Connection>> held;
  for (int refusals = 0, strays = 0;;) {
    try {
      auto connection = std::make_unique<Connection>(endpoint_, max_packet, stop);
      if (endpoint_.identity.empty()) return connection;
      const std::string found = ReadServerIdentity(*connection);
      if (found == endpoint_.identity) return connection;
      if (held.size() < kMostHeld) held.push_back(std::move(connection));
      if (++strays < kMostStrays) continue;
      // A server that this process never reached is not one that it has lost.
      throw Error(version_.empty() ? Reason::kSourceChanged : Reason::kServerLost,
                  "the job began on {}, and {} now leads to {}", endpoint_.identity,
                  endpoint_.Address(), found);
    } catch (const TooManyConnections&) {
      held.clear();
      // A session that we have just closed counts until the server has noticed.
      if (refusals == 6 || !Sleep(std::chrono::milliseconds(25 << refusals++), stop)) throw;
    }
  }
}

std::unique_ptr<Connection> Server::Connect(Bytes max_packet, const std::stop_token& stop) const {
  std::unique_ptr<Connection> connection = Reach(max_packet, stop);
  connection->Execute(set_up_);
  const std::scoped_lock lock(mutex_);
  std::erase_if(keepers_, std::mem_fn(&Connection::Keeper::expired));
  keepers_.emplace_back(*connection);
  return connection;
}

void Server::LimitSilence(Connection& connection, std::chrono::seconds silence) const {
  for (const char* variable : {"wait_timeout", "net_write_timeout"}) {
    if (!IsSetByUser(variable))
      TrySet(connection, fmt::format("{} = {}", variable, silence.count()));
  }
}

bool Server::PingIdleSessions(std::chrono::steady_clock::duration period) const {
  std::unique_lock lock(mutex_);
  const std::vector<Connection::Keeper> keepers = keepers_;
  lock.unlock();
  return std::ranges::count_if(keepers,
                               [&](const auto& keeper) { return keeper.PingIfIdle(period); }) > 0;
}

void Server::ProbeLogin(const std::stop_token& stop) const {
  const Connection login(endpoint_, kMiB, stop);
}

SessionVariables Server::Adopt(Connection& connection, const Plan& plan) {
  SessionVariables adopted;
  for (const auto& [name, value] : dialect_->PlanSettings(plan)) {
    if (!IsSetByUser(name)) {
      if (!TrySet(connection, UserSetting(name, value))) continue;
      set_up_ += ", " + UserSetting(name, value);
    }
    adopted[name] = connection.FirstRow("SELECT @@SESSION." + name).at(0);
  }
  return adopted;
}

bool Server::IsSetByUser(std::string_view variable) const {
  return std::ranges::any_of(
      variables_, [&](const auto& entry) { return EqualsIgnoringCase(entry.first, variable); });
}

std::optional<Bytes> Server::SetQuota(Connection& connection, Bytes quota) const {
  const std::string& variable = dialect_->traits().quota_variable;
  if (!IsSetByUser(variable) && !TrySet(connection, fmt::format("{} = {}", variable, quota))) {
    return std::nullopt;
  }
  return connection.Integer(
      fmt::format("SELECT LEAST(CAST(@@SESSION.{} AS UNSIGNED), 1 << 62)", variable));
}

}  // namespace headroom
