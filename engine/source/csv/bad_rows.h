#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/error.h"

namespace headroom::csv {

// A row that cannot be loaded, though the rest of its file may.
struct BadRow {
  int64_t line;       // The row starts there.
  Error problem;      // Its message names the file and the line.
  std::string cells;  // They are as a line of CSV, and may be left out or cut short.
};

inline constexpr size_t kLongestBadRow = 60'000;

// Adds a cell to BadRow::cells, or with `continues` a further piece of the last one.
void AppendCell(std::string& cells, std::string_view text, bool continues = false);

// Collects a file's bad rows, so that one run reports them all.
class BadRows {
 public:
  static constexpr size_t kMostListed = 1000;

  // `earlier` have been set aside already.
  explicit BadRows(int64_t allowed, int64_t earlier = 0) : allowed_(allowed), earlier_(earlier) {}

  // Throws as RequireFew() does once it has kMostListed more than are allowed.
  void Add(const BadRow& row);

  void AddEarlier(int64_t rows) { earlier_ += rows; }

  int64_t count() const { return earlier_ + std::ssize(lines_); }
  std::vector<int64_t> SortedLines() const;

  // Logs the problem of each row, as far as it has kept them.
  void Log() const;
  // If there are more than are allowed, it logs them and throws an error that lists them.
  void RequireFew() const;
  // Does the same whatever their number, with `last` after them. That stopped the reading.
  [[noreturn]] void FailAt(const Error& last) const;

 private:
  [[noreturn]] void Fail(const std::optional<Error>& last, bool is_cut) const;
  std::vector<const BadRow*> InOrder() const;

  int64_t allowed_;
  int64_t earlier_;
  std::vector<int64_t> lines_;
  std::vector<BadRow> listed_;
};

}  // namespace headroom::csv
