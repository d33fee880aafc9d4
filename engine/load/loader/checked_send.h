#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "engine/load/plan/load_target.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// The server's parse tree takes a few hundred bytes for a value, however short it is.
inline constexpr Bytes kStatementBytesPerValue = 64;

// Says which adjustments of a value the server may make. Text that a character set cannot hold is
// never among them.
enum class Leniency {
  kNone,
  kNotes,     // Those of a strict server, such as rounding.
  kWarnings,  // Those of a lax one too.
};

// Returns whether a warning of the server says nothing about the rows.
bool IsHarmlessWarning(int64_t code, std::string_view text);
// Returns whether it says that characters were replaced or cut off for their character set's sake.
bool LosesCharacters(int64_t code, std::string_view text);

// The rows of one statement.
struct RowsToSend {
  std::string_view file;
  TableName table;
  int64_t count = 0;
  std::function<int64_t(int64_t)> line_of;  // Maps a row's index to its line.
  bool may_collide = false;      // The statement says what to do with a key that is there already.
  bool has_plain_blobs = false;  // Strings that are no text may lack `_binary`.
  bool updates = false;          // The statement is that of ifDuplicate Update.
  Leniency leniency = Leniency::kNone;
  const LoadTarget* target = nullptr;      // If it is set, the table's own expressions may warn.
  std::span<const std::string> generated;  // Without a target, these columns may be rounded.
};

struct Sent {
  int64_t added = 0;
  int64_t empty_values = 0;  // Each gives a warning, and is stored as it was.
};

// Runs `send`, and returns how many values the server adjusted as the leniency allows. Any other
// warning, or a missing row, throws kRowRejected with the file and the line.
int64_t SendChecked(Connection& connection, const RowsToSend& rows,
                    const std::function<Sent()>& send);

}  // namespace headroom
