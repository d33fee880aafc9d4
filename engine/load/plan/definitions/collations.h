#pragma once

// These functions find and change the collations that a statement names. They do no I/O.

#include <set>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Returns them in lower case.
std::set<std::string> CollationsIn(const Tokens& statement);

std::string MapCollation(const std::string& collation, const std::vector<RenameRule>& rules);
void MapCollations(Tokens& statement, const std::vector<RenameRule>& rules);

// Throws kInvalidSpec unless each rule stays within one character set, and no collation has two.
void CheckCollationRules(const std::vector<RenameRule>& rules);
// Throws kInvalidSpec for a rule about a collation that is not among `used`.
void RequireCollationsUsed(const std::vector<RenameRule>& rules, const std::set<std::string>& used);

// Returns whether that server's SHOW CREATE leaves out utf8mb4_general_ci, as its default.
bool OmitsGeneralCollation(const std::string& server_version);
// Writes that collation after each utf8mb4 that has none, since later servers have other defaults.
void SpellOutGeneralCollation(Tokens& create);

}  // namespace headroom
