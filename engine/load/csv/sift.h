#pragma once

#include <functional>

#include "engine/load/loader/row_sender.h"
#include "engine/source/csv/bad_rows.h"

namespace headroom {

// Returns whether the server has the savepoints that a Sifter needs.
bool CanSift(Connection& connection);

// Finds the rows that the server refuses, in one batch of a file after another.
class Sifter {
 public:
  // Sends those of the rows that the server takes, inside the caller's transaction, and passes on
  // each of the others. The sender uses INSERT from then on, since LOAD DATA leaves gaps in the
  // ids.
  Duplicates Sift(Connection& connection, RowSender& sender, RowRange rows,
                  const std::function<void(const csv::BadRow&)>& on_bad_row);

 private:
  int64_t good_rows_ = 0;  // It has sent these since the last refusal.
};

}  // namespace headroom
