#pragma once

// Describes how a file's columns go into a table, and the statements that follow from it. This code
// does no I/O.

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/load/plan/duplicates.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

struct LoadColumn {
  std::string name;
  bool dropped = false;      // Its values go nowhere.
  bool is_string = false;    // It takes bytes as they are, and may be long.
  bool is_json = false;      // The server parses it into a tree.
  bool from_latin1 = false;  // The loader turns its bytes into UTF-8.
  bool unless_utf8 = false;  // It does the same for a whole value that is not UTF-8 already.
  bool as_number = false;    // The server turns its bytes into the number that they spell.
  bool auto_increment = false;
  bool warns_on_empty = false;
  bool empty_as_null = false;  // It is a geometry that gets its empty value only from a NULL.
  bool hides_error_value = false;
  // This is set where the bytes must be read as text in this character set, not stored as they are.
  std::string read_as;
  // A whole value that is the first of these is sent as the second.
  std::optional<std::pair<std::string, std::string>> replaces;
  // It is the least value of a FLOAT(M,D) that prints its extremes beyond its range, and so would
  // refuse them.
  std::string least_float;
  std::string decimals;  // The arguments of a JSON_SET around the value, for one row alone.
};

struct LoadTarget {
  TableName table;
  std::vector<LoadColumn> columns;  // They are in the file's order.
  std::string insert = "INSERT";    // It may also be "INSERT IGNORE" or "REPLACE".
  DuplicateHandling duplicates;     // Any choice but kFail overrides `insert`, and takes an INSERT.
  bool has_auto_increment = false;  // The table has such a column, whether or not it is sent.
  uint16_t generated_columns = 0;
  bool ignores_notes = false;
  // Warnings about the table's generated columns and other expressions are accepted.
  bool adjusts_generated = false;
  // This is how the table holds JSON's numbers. It is set only if the file may have decimals.
  JsonNumbers json_numbers = JsonNumbers::kText;
  std::string line_column;  // If it is set, that column gets the line of each row.

  // `charsets` is the manifest's. Throws kRowRejected if the table lacks one of `file_columns`
  // that is not `dropped`.
  static LoadTarget For(const Table& table, const std::vector<std::string>& file_columns,
                        const std::map<std::string, std::string>& charsets,
                        const std::vector<std::string>& dropped = {});

  // Has the loader turn latin1 into UTF-8, for a server that cannot do that itself.
  void TranscodeLatin1(const std::map<std::string, std::string>& charsets);

  // Has latin1 values read as UTF-8 where they are that. A server that converts no latin1 holds
  // them as its clients sent them.
  void ReadLatin1AsSent(const std::map<std::string, std::string>& charsets);

  // Has BIT values sent as numbers, for a server that takes some strings, such as "b", as literals
  // of bits.
  void SendBitsAsNumbers(const Table& described);

  std::vector<std::string> SentColumns() const;
  bool HandlesDuplicates() const { return duplicates.choice != IfDuplicate::kFail; }
  // Returns whether a warning of a changed value could stand among many that are accepted.
  bool NeedsEveryWarning() const { return generated_columns > 0 && !ignores_notes; }

  // Returns the statement for tab-separated lines with backslash escapes.
  std::string LoadDataStatement() const;
  // Returns an INSERT up to and including VALUES.
  std::string InsertPrefix() const;
  // Returns an INSERT with one row of placeholders.
  std::string PreparedInsert() const;
  // Returns what stands before and after a value's escaped bytes in an INSERT, with the quotes.
  static std::pair<std::string, std::string> Quotes(const LoadColumn& column);
};

}  // namespace headroom
