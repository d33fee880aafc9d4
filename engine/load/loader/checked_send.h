#pragma once

#include <functional>
#include <string_view>

#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// The server's parse tree takes a few hundred bytes for a value, however short it is.
inline constexpr Bytes kStatementBytesPerValue = 64;

// The rows of one statement.
struct RowsToSend {
  std::string_view file;
  TableName table;
  int64_t count = 0;
  std::function<int64_t(int64_t)> line_of;  // Maps a row's index to its line.
  bool may_collide = false;      // The statement says what to do with a key that is there already.
  bool has_plain_blobs = false;  // Strings that are no text may lack `_binary`.
  bool updates = false;          // The statement is that of ifDuplicate Update.
};

struct Sent {
  int64_t added = 0;
  int64_t empty_enums = 0;  // Each gives a warning, and is stored as it was.
};

// Runs `send`. A warning or a missing row throws kRowRejected with the file and the line.
void SendChecked(Connection& connection, const RowsToSend& rows, const std::function<Sent()>& send);

}  // namespace headroom
