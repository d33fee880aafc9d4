#include "engine/sql/catalog/accounts.h"

#include <algorithm>
#include <array>

#include "engine/sql/server.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {
namespace {

[[noreturn]] void ThrowNeedsSelect(const SqlError& error) {
  throw Error(error.reason(),
              "cannot read the server's accounts: {}; grant SELECT on mysql.*, or leave users out",
              error.what());
}

// For a role, MariaDB also prints the grants of the roles that it holds.
bool IsGrantTo(std::string_view grant, const std::string& role) {
  const Tokens tokens = Tokenize(grant);
  const auto to = std::ranges::find_if(tokens, [](const Token& token) { return token.Is("TO"); });
  return to != tokens.end() && to[1].Name() == role;
}

// TiDB shows them nowhere else. MariaDB has no such table, and prints a statement among the grants.
void AddDefaultRoles(Connection& connection, const Account& account,
                     std::vector<std::string>& statements) {
  if (Contains(statements.front(), " DEFAULT ROLE ")) return;
  std::vector<std::string> roles;
  try {
    connection.Query(
        fmt::format("SELECT DEFAULT_ROLE_USER, DEFAULT_ROLE_HOST FROM mysql.default_roles WHERE "
                    "USER = {} AND HOST = {}",
                    QuoteString(account.user), QuoteString(account.host)),
        [&](const Row& row) { roles.push_back(QuoteString(row[0]) + "@" + QuoteString(row[1])); });
  } catch (const SqlError& error) {
    if (error.code() != kSqlNoSuchTable) throw;
  }
  if (!roles.empty())
    statements.push_back(
        fmt::format("SET DEFAULT ROLE {} TO {}", fmt::join(roles, ", "), account.Quoted()));
}

// TiDB prints names between quotes without escaping them.
std::string WithNamesEscaped(std::string statement, const std::vector<Account>& accounts) {
  for (const Account& account : accounts) {
    if ((account.user + account.host).find_first_of("'\\") == std::string::npos) continue;
    const std::string printed = fmt::format(" '{}'@'{}'", account.user, account.host);
    if (const size_t at = statement.find(printed); at != std::string::npos) {
      statement.replace(at, printed.size(), " " + account.Quoted());
    }
  }
  return statement;
}

}  // namespace

std::string Account::Quoted() const {
  return host.empty() ? QuoteString(user) : QuoteString(user) + "@" + QuoteString(host);
}

std::vector<Account> ListAccounts(Connection& connection) {
  std::vector<Account> accounts;
  try {
    connection.Query(
        "SELECT User, Host FROM mysql.user WHERE User NOT IN ('mysql.sys', 'mysql.session', "
        "'mysql.infoschema', 'mariadb.sys') AND NOT (User = 'PUBLIC' AND Host = '')",
        [&](const Row& row) {
          accounts.push_back({std::string(row[0]), std::string(row[1])});
        });
  } catch (const SqlError& error) {
    if (error.reason() == Reason::kAccessDenied) ThrowNeedsSelect(error);
    throw;
  }
  std::ranges::sort(accounts);
  return accounts;
}

std::vector<std::string> ReadAccount(Connection& connection, const Account& account,
                                     const std::vector<Account>& all) {
  const bool bare_role = account.host.empty();
  TrySet(connection, "print_identified_with_as_hex = 1");  // MySQL's salts are not text.
  try {
    std::vector<std::string> statements = {
        bare_role ? "CREATE ROLE " + QuoteName(account.user)
                  : connection.FirstRow("SHOW CREATE USER " + account.Quoted()).at(0)};
    connection.Query("SHOW GRANTS FOR " + account.Quoted(), [&](const Row& row) {
      if (!bare_role || IsGrantTo(row[0], account.user)) statements.emplace_back(row[0]);
    });
    for (std::string& statement : statements) statement = WithNamesEscaped(statement, all);
    AddDefaultRoles(connection, account, statements);
    return statements;
  } catch (const SqlError& error) {
    constexpr std::array<unsigned, 3> kNoSuchAccount = {1133, 1141, 1396};
    if (std::ranges::count(kNoSuchAccount, error.code()) > 0) return {};
    if (error.reason() == Reason::kAccessDenied) ThrowNeedsSelect(error);
    throw;
  }
}

}  // namespace headroom
