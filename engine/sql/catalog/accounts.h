#pragma once

#include <compare>
#include <string>
#include <vector>

#include "engine/sql/client/connection.h"

namespace headroom {

// A user or a role. MariaDB's roles have no host.
struct Account {
  std::string user;
  std::string host;

  std::string Quoted() const;
  std::string Display() const { return host.empty() ? user : user + "@" + host; }

  auto operator<=>(const Account&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Returns all accounts except those that the server keeps for itself, sorted.
std::vector<Account> ListAccounts(Connection& connection);

// Returns the account's CREATE statement, and then its grants. They hold the hash of its password,
// so neither they nor a server's complaint about them may reach a message. The result is empty for
// an account that the server lists but ignores, as it does one with a host name under
// skip_name_resolve.
std::vector<std::string> ReadAccount(Connection& connection, const Account& account,
                                     const std::vector<Account>& all);

}  // namespace headroom
