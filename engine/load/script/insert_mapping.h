#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/load/plan/load_target.h"
#include "engine/load/plan/script/outline.h"
#include "engine/runtime/server_link.h"
#include "engine/sql/catalog/shown_columns.h"

namespace headroom {

// What the file's CREATE TABLE says of a table that is not as the file made it.
struct SourceShape {
  std::vector<std::string> columns;
  std::vector<std::string> dropped;  // The server cannot hold them.
};

// All that an INSERT of an SQL file says besides its rows.
struct InsertForm {
  static InsertForm Of(const Script& script, ScriptEntry& entry, SourceShape shape);
  // Returns whether the script's INSERT, which is into `table`, has this form.
  bool Fits(const Script& script, const ScriptEntry& table) const;

  ScriptEntry* entry;
  SourceShape shape;
  std::string insert;
  std::optional<std::vector<std::string>> listed;
  bool inserts_history;
};

// How the rows of INSERTs of one form go into their table.
struct InsertMapping {
  // `catalog` has none of the file's settings. It is asked for the table's columns, unless they are
  // `known`.
  static InsertMapping For(const InsertForm& form, const ImportOptions& options,
                           const Dialect& dialect, Connection& catalog,
                           const std::optional<std::vector<ShownColumn>>& known = std::nullopt);

  // Returns how its rows go into the `described` table once they have been decoded. The file's text
  // is in `charset`.
  LoadTarget Decoded(const Table& described, const std::string& charset) const;

  std::string insert;
  Table table;                       // It has no columns.
  std::vector<std::string> columns;  // The column of each of a row's values.
  std::vector<std::string> dropped;
  // This and the next have a flag for each value, or are empty if none is set.
  std::vector<bool> is_dropped;
  std::vector<bool> warns_on_empty;
  bool has_json = false;
  DuplicateHandling duplicates;
  std::string head;
  // The place of the AUTO_INCREMENT column's value, which is after the last if the rows have none.
  size_t id_at = SIZE_MAX;
};

}  // namespace headroom
