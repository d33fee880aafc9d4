#pragma once

// These say what `ifDuplicate` makes of an INSERT, and of its result. They do no I/O.

#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// Counts the rows whose key was there already.
struct Duplicates {
  int64_t skipped = 0;  // The row that was there stays as it was.
  int64_t updated = 0;

  Duplicates& operator+=(const Duplicates& more) {
    skipped += more.skipped;
    updated += more.updated;
    return *this;
  }
};

// The server's error shows this where an update has met another row than its own.
inline constexpr std::string_view kOverflowingSum = "18446744073709551615 + ";

struct DuplicateHandling {
  IfDuplicate choice = IfDuplicate::kFail;
  std::string insert;          // The statement's first words.
  std::string suffix;          // What follows its rows.
  bool keeps_history = false;  // The table is system-versioned.

  // `keys` are the table's unique keys that take no NULL. Throws kInvalidSpec if `columns`, which
  // are those that are sent, hold none of them.
  static DuplicateHandling For(IfDuplicate choice, const TableName& table,
                               const std::vector<std::string>& columns,
                               const std::vector<std::vector<std::string>>& keys);

  // `affected` and `duplicates` are what the server said of a statement of `rows` rows.
  Duplicates Count(int64_t rows, int64_t affected, int64_t duplicates) const;
};

}  // namespace headroom
