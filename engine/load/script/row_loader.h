#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/load/loader/checked_send.h"
#include "engine/load/plan/script/outline.h"
#include "engine/load/script/script_session.h"

namespace headroom {

// What the file's CREATE TABLE says of a table that is not as the file made it.
struct SourceShape {
  std::vector<std::string> columns;
  std::vector<std::string> dropped;  // The server cannot hold them.
};

// Sends an SQL file's rows in statements of the plan's size, whatever the size of its own. A row
// goes as its text, so that the server reads it as it would from the mysql client.
class RowLoader {
 public:
  // This is called with rows that are in, the last step among them, and whether an earlier attempt
  // put them there.
  using OnRows = std::function<void(int64_t last_step, TableSize size, bool earlier)>;

  // `catalog` has none of the file's settings.
  RowLoader(Attempt& attempt, ServerLink& link, Script& script, ScriptSession& session,
            Connection& catalog, OnRows on_rows);

  // Loads the rows of the script's INSERT. Some may wait for the next INSERT's, until Flush().
  // Returns their size.
  TableSize Load(ScriptEntry& entry, const SourceShape& shape);
  void Flush();
  // Drops what is known of the table, which may then change. Call Flush() first.
  void ClearCache() { mapping_.reset(); }

 private:
  // How the rows of INSERTs of one form go into their table.
  struct InsertMapping {
    ScriptEntry* entry;
    std::string insert;
    std::optional<std::vector<std::string>> listed;
    Table table;
    std::vector<std::string> columns;  // The column of each of a row's values.
    std::vector<std::string> dropped;
    // This and the next have a flag for each value, or are empty if none is set.
    std::vector<bool> is_dropped;
    std::vector<bool> warns_on_empty;
    DuplicateHandling duplicates;
    std::string head;
    size_t id_at = SIZE_MAX;  // The place of the AUTO_INCREMENT column's value.
  };

  void BuildMapping(ScriptEntry& entry, const SourceShape& shape);
  void Append(bool starts_statement);
  void SendWide();

  Attempt& attempt_;
  ServerLink& link_;
  Script& script_;
  ScriptSession& session_;
  Connection& catalog_;
  OnRows on_rows_;
  size_t statement_bytes_;
  size_t row_bytes_;
  Buffer scratch_;
  std::optional<InsertMapping> mapping_;
  std::string row_;

  // The statement that is being gathered.
  std::string text_;
  std::vector<int64_t> lines_;  // The line of each row.
  int64_t first_step_ = 0;
  size_t values_ = 0;
  int64_t empty_enums_ = 0;
  int64_t generated_ids_ = 0;
  Leniency leniency_ = Leniency::kNone;
};

}  // namespace headroom
