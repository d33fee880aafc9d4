#pragma once

#include <span>
#include <vector>

#include "engine/base/options.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// A dump's `where`. A table's rows must meet the condition of every rule that matches it.
class RowRules {
 public:
  // Throws kInvalidSpec for a condition that could reach outside its parentheses.
  explicit RowRules(std::vector<RowRule> rules);

  // Gives the tables their conditions. Throws kInvalidSpec for a rule that matches none: with a
  // misspelt name, the dump would hold rows that it was meant to leave out.
  void Apply(std::span<Table> tables) const;

 private:
  std::vector<RowRule> rules_;
};

// Has the server parse each table's condition. Throws kInvalidSpec.
void TryConditions(Connection& connection, std::span<const Table> tables);

// Splits "TABLES:CONDITION" at the first colon outside backticks. Throws kInvalidSpec.
RowRule ParseRowRuleFlag(std::string_view text);

}  // namespace headroom
