#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/syntax/quote.h"

namespace headroom {

bool IsSystemSchema(std::string_view database);

// Selects tables by rules in TiDB's table-filter syntax: `schema.table` with wildcards, quotes or
// /regular expressions/, and `!` to exclude. Letter case is ignored. The last matching rule wins;
// no match excludes.
//
// With no rules, or only exclusions, the rules start from everything. A system schema is selected
// only by a rule that spells its name out.
class TableFilter {
 public:
  // Throws kInvalidSpec, naming the rule.
  explicit TableFilter(const std::vector<std::string>& rules);
  ~TableFilter();

  bool Matches(const TableName& name) const;

  // Returns whether it is an exclusion that leaves the table out.
  bool Excludes(const TableName& name) const;

  // Returns whether any table of the database could match.
  bool MayMatch(std::string_view database) const;

  // Returns whether the database is wanted even if it holds no table.
  bool MatchesWhole(std::string_view database) const;

  // Returns whether each table of the database that could match is named in full by some rule.
  bool SpellsOutTables(std::string_view database) const;

  // Describes a rule, to include or to exclude, that spells out a database or a table which is not
  // there, and so is probably misspelt. `tables` must hold those of every database that MayMatch().
  // An exclusion that is among `excused` may miss.
  std::optional<std::string> FindMiss(const std::vector<std::string>& databases,
                                      const std::vector<TableName>& tables,
                                      const std::vector<std::string>& excused = {}) const;

  // Returns the rules, or "the default filter", for use in messages.
  const std::string& description() const { return description_; }

  // Returns the rule that selects one database, whatever its name holds.
  static std::string RuleForDatabase(std::string_view database);

 private:
  struct Rule;

  const Rule* RuleFor(const TableName& name) const;

  std::vector<Rule> rules_;  // The last rule comes first.
  std::string description_;
};

}  // namespace headroom
