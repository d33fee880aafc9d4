#pragma once

#include <functional>

#include "engine/load/loader/row_sender.h"
#include "engine/source/csv/bad_rows.h"

namespace headroom {

// Returns whether the server has refused a row, which says nothing of the others.
bool IsAboutOneRow(const Error& error);

// Returns whether the server has the savepoints that Sift() needs.
bool CanSift(Connection& connection);

// Sends those of the rows that the server takes, inside the caller's transaction, and passes on
// each of the others. It finds them by halving.
Duplicates Sift(Connection& connection, RowSender& sender, const std::string& file,
                const RowRange& rows, const std::function<void(const csv::BadRow&)>& on_bad_row);

}  // namespace headroom
