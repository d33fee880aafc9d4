#pragma once

#include <string>
#include <vector>

#include "engine/load/loader/checked_send.h"
#include "engine/load/script/insert_mapping.h"

namespace headroom {

// Rows of an SQL file that are steps in a row, and have one form and one state of the settings.
// Each goes as its text, so that the server reads it as it would from the mysql client.
class RowTexts {
 public:
  struct Result {
    Duplicates duplicates;
    int64_t adjusted_values = 0;
  };

  // `file` must outlive it. The rows take up to `most_bytes`, and none of their statements costs
  // the server more than one of that size.
  RowTexts(const std::string& file, int64_t first_step, Leniency leniency, size_t most_bytes)
      : file_(&file), first_step_(first_step), leniency_(leniency), most_bytes_(most_bytes) {}

  // `commas` are the places of those between its values.
  void Add(std::string_view row, const std::vector<size_t>& commas, int64_t line,
           bool starts_statement);
  bool HasRoomFor(std::string_view row, size_t values) const;

  TableSize size() const { return {std::ssize(rows_), std::ssize(text_)}; }
  int64_t first_step() const { return first_step_; }
  int64_t last_step() const { return first_step_ + std::ssize(rows_) - 1; }

  bool LeavesIdsToServer(const InsertMapping& mapping) const;
  // Returns what parsing the JSON of the costliest row may take the server.
  Bytes ParsingCost() const;

  // Sends them inside the caller's transaction. Rows that have their ids go in statements of up to
  // `fast_values`. Throws kRowRejected with the file and the line.
  Result Send(Connection& connection, const InsertMapping& mapping, int64_t fast_values) const;

 private:
  struct Place {
    int64_t line;
    size_t first_mark;
    size_t values;
    bool starts_statement;
  };

  // This says who chooses a row's id: the row, the server, or either for all that its text shows.
  enum class Id { kGiven, kLeft, kUnknown };

  std::string_view Text(const Place& row) const;
  std::string_view Value(const Place& row, size_t index) const;
  Id IdOf(const Place& row, const InsertMapping& mapping) const;
  void Append(const Place& row, const InsertMapping& mapping, std::string& statement) const;
  void SendStatement(Connection& connection, const InsertMapping& mapping,
                     std::span<const Place> rows, Result& result) const;

  const std::string* file_;
  int64_t first_step_;
  Leniency leniency_;
  size_t most_bytes_;
  std::string text_;
  std::vector<uint32_t> marks_;  // The places of each row's parentheses, and of its commas.
  std::vector<Place> rows_;
};

}  // namespace headroom
