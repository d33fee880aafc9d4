#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/source/csv/values/columns.h"

namespace headroom::csv {

// Finds the column that a header's cell names. Letter case does not count, nor do spaces around
// it, and "First name" also names first_name.
class ColumnNames {
 public:
  // `table` must outlive this.
  explicit ColumnNames(const std::vector<TargetColumn>& table);
  ~ColumnNames();

  // Returns the column that `title` names, or null if there is none.
  const TargetColumn* Find(std::string_view title) const;

 private:
  struct CaseFolded;

  std::map<std::string, const TargetColumn*> by_key_;
  std::unique_ptr<CaseFolded> folded_;
};

}  // namespace headroom::csv
