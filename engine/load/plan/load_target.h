#pragma once

// How a file's columns go into a table, and the statements that follow from it. Pure.

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/sql/catalog/table.h"

namespace headroom {

struct LoadColumn {
  std::string name;
  bool dropped = false;      // Its values go nowhere.
  bool is_string = false;    // It takes bytes as they are, and may be long.
  bool is_json = false;      // The server parses it into a tree.
  bool from_latin1 = false;  // The loader turns its bytes into UTF-8.
  bool as_number = false;    // The server turns its bytes into the number that they spell.
  bool auto_increment = false;
  bool warns_on_empty = false;
  // Set where the bytes must be read as text in this character set, not stored as they are.
  std::string read_as;
};

struct LoadTarget {
  TableName table;
  std::vector<LoadColumn> columns;  // In the file's order.
  std::string insert = "INSERT";    // Or "INSERT IGNORE" or "REPLACE".

  // `charsets` is the manifest's. Throws kRowRejected if the table lacks one of `file_columns`
  // that is not `dropped`.
  static LoadTarget For(const Table& table, const std::vector<std::string>& file_columns,
                        const std::map<std::string, std::string>& charsets,
                        const std::vector<std::string>& dropped = {});

  // For a server that cannot convert latin1 itself.
  void TranscodeLatin1(const std::map<std::string, std::string>& charsets);

  // For a server that takes some strings for a BIT column, such as "b", as literals of bits.
  void SendBitsAsNumbers(const Table& described);

  // For tab-separated lines with backslash escapes.
  std::string LoadDataStatement() const;
  // Up to and including VALUES.
  std::string InsertPrefix() const;
  // One row of placeholders.
  std::string PreparedInsert() const;
  // What stands before and after a value's escaped bytes in an INSERT, with the quotes.
  static std::pair<std::string, std::string> Quotes(const LoadColumn& column);
};

}  // namespace headroom
