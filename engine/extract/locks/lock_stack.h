#pragma once

// The metadata locks of one transaction. It can give them back only from the newest down, by a
// rollback to a savepoint. This code does no I/O.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace headroom {

class LockStack {
 public:
  using IsFinished = std::function<bool(size_t table)>;

  size_t size() const { return tables_.size(); }
  // Returns the tables from `height` up.
  std::span<const size_t> Above(size_t height) const { return std::span(tables_).subspan(height); }

  // IsMarked() returns whether there is a savepoint at the present height, and Mark() records one.
  bool IsMarked() const { return !marks_.empty() && marks_.back() == size(); }
  void Mark() { marks_.push_back(size()); }
  void Push(size_t table) { tables_.push_back(table); }
  // Drops the locks above the savepoint at `height`. The savepoint stays.
  void CutTo(size_t height);

  // Returns the lowest savepoint that has only finished tables above it, and at least one.
  std::optional<size_t> CleanCut(const IsFinished& is_finished) const;
  // Returns the highest savepoint that has every finished table above it. The result is empty if
  // none is held.
  std::optional<size_t> FullCut(const IsFinished& is_finished) const;

 private:
  std::vector<size_t> tables_;  // The oldest lock comes first.
  std::vector<size_t> marks_;   // The heights of the savepoints, in rising order.
};

}  // namespace headroom
