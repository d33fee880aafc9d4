#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/sql/client/connection.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

// Throws kInvalidSpec for a malformed name, a variable on which exact rows depend, and one that
// would change more than our sessions.
void CheckSessionVariables(const SessionVariables& variables);

// Sets `name = value` on the session. Returns false if the server lacks it or the account may not
// set it.
bool TrySet(Connection& connection, std::string_view setting);

// Holds a server's numbers by name. ON reads as 1, and an absent name as 0.
class Figures {
 public:
  static Figures OfStatus(Connection& connection, std::initializer_list<std::string_view> names);
  static Figures OfVariables(Connection& connection, std::initializer_list<std::string_view> names);

  int64_t operator[](std::string_view name) const;
  bool Has(std::string_view name) const { return values_.contains(name); }
  int64_t Sum() const;

 private:
  std::map<std::string, int64_t, std::less<>> values_;
};

// Returns when the server process started, on our clock, to within two seconds.
std::chrono::steady_clock::time_point ReadStartTime(Connection& connection);

// Returns a value that tells apart the servers that one address may lead to.
std::string ReadServerIdentity(Connection& connection);

// A step of a job is on another server than the one that it must use.
class OtherServer : public Error {
 public:
  explicit OtherServer(const std::string& identity)
      : Error(Reason::kServerLost, "the job began on {}, which this step does not reach", identity),
        identity_(std::make_shared<const std::string>(identity)) {}

  const std::string& identity() const { return *identity_; }

 private:
  std::shared_ptr<const std::string> identity_;
};

// The longest that a frozen or lost job keeps its locks. A live one pings far more often.
inline constexpr std::chrono::seconds kLongestSilence(45);

// A database server, and the maker of sessions on it. It is thread-safe.
class Server {
 public:
  // Connects once, to learn the dialect and to try the user's variables.
  Server(const Endpoint& endpoint, SessionVariables variables, const std::stop_token& stop);

  const Dialect& dialect() const { return *dialect_; }
  void LookForSource(Connection& connection) { dialect_->LookForSource(connection); }
  const std::string& version() const { return version_; }

  // Returns a session in UTC, with a known sql_mode and the user's variables, whatever the server's
  // defaults. It accepts rows of up to `max_packet` bytes.
  std::unique_ptr<Connection> Connect(Bytes max_packet, const std::stop_token& stop) const;

  // Gives a session the settings of a new one again.
  void Reset(Connection& connection) const { connection.Execute(set_up_); }

  // Has the server end the session, and so free its locks, once we have neither sent nor read for
  // that long. The user's variables take precedence.
  void LimitSilence(Connection& connection, std::chrono::seconds silence) const;

  // Pings each session that has been idle for `period`, so that neither the server nor a proxy
  // closes it. Returns whether the server has answered on any within that time.
  bool PingIdleSessions(std::chrono::steady_clock::duration period) const;

  // Logs in and out, with no settings.
  void ProbeLogin(const std::stop_token& stop) const;

  // Sets the plan's settings on `connection` and on every later session, and returns what the
  // server then reports. The user's variables take precedence. No other thread may connect
  // meanwhile.
  SessionVariables Adopt(Connection& connection, const Plan& plan);

  // Sets the session's memory quota, unless the user's variables do, and returns what the server
  // then reports. The result is empty if it could not be set.
  std::optional<Bytes> SetQuota(Connection& connection, Bytes quota) const;

  bool IsSetByUser(std::string_view variable) const;

 private:
  std::unique_ptr<Connection> Reach(Bytes max_packet, const std::stop_token& stop) const;

  Endpoint endpoint_;
  SessionVariables variables_;
  std::string version_;
  std::unique_ptr<Dialect> dialect_;
  std::string set_up_;  // One SET statement with the settings that this server accepts.
  mutable std::mutex mutex_;
  mutable std::vector<Connection::Keeper> keepers_;
};

}  // namespace headroom
