#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/catalog/table_filter.h"

namespace headroom {

// Finds each column's rule. The last match wins, and letter case is ignored.
class MaskRules {
 public:
  // The rules must outlive it. Throws kInvalidSpec for one that is malformed.
  explicit MaskRules(const std::vector<MaskRule>& rules);

  // Returns the rule of each of the table's columns, or null where there is none. Throws
  // kInvalidSpec if a wildcard keeps a column that an earlier rule masks by its name.
  std::vector<const MaskRule*> For(const Table& table);

  // Describes each name in the rules that no table so far has matched.
  std::vector<std::string> Unmatched() const;

  // Returns the pattern that matches only this column.
  static std::string PatternFor(std::string_view column);

 private:
  const std::vector<MaskRule>& rules_;
  std::deque<TableFilter> filters_;
  std::vector<std::vector<bool>> matched_;  // It is indexed by rule, and then by its column.
};

}  // namespace headroom
