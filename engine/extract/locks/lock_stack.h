#pragma once

// The metadata locks of one transaction. It can give them back only from the newest down, by a
// rollback to a savepoint. Pure.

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
  // From that height up.
  std::span<const size_t> Above(size_t height) const { return std::span(tables_).subspan(height); }

  // Whether there is a savepoint at the present height, and recording one.
  bool IsMarked() const { return !marks_.empty() && marks_.back() == size(); }
  void Mark() { marks_.push_back(size()); }
  void Push(size_t table) { tables_.push_back(table); }
  // To a savepoint, which stays.
  void CutTo(size_t height);

  // The lowest savepoint that has only finished tables above it, and at least one.
  std::optional<size_t> CleanCut(const IsFinished& is_finished) const;
  // The highest savepoint that has every finished table above it. Empty if none is held.
  std::optional<size_t> FullCut(const IsFinished& is_finished) const;

 private:
  std::vector<size_t> tables_;  // From the oldest lock.
  std::vector<size_t> marks_;   // Heights, rising.
};

}  // namespace headroom
