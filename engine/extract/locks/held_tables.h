#pragma once

#include <mutex>
#include <vector>

#include "engine/sql/catalog/table.h"

namespace headroom {

// Tracks which of a dump's tables it has locked, which it is done with, and which someone waits
// for. Tables are known by their place in the dump's list. It is thread-safe.
class HeldTables {
 public:
  // Starts again with these tables, none of which is held, finished or wanted.
  void Reset(const std::vector<Table>& tables);

  TableName NameOf(size_t table) const;

  void SetHeld(size_t table, bool held);
  void SetAllHeld(bool held);
  std::vector<size_t> Held() const;

  void Finish(size_t table);
  bool IsFinished(size_t table) const;

  // Records that a statement has waited for the table, and is likely to try again if it gives up.
  void Want(size_t table);
  bool IsWanted(size_t table) const;
  // Returns the wanted tables that are still held, in the order in which they came to be wanted.
  std::vector<size_t> Wanted() const;

 private:
  struct State {
    TableName name;
    bool held = false;
    bool finished = false;
    bool wanted = false;
  };

  mutable std::mutex mutex_;
  std::vector<State> tables_;
  std::vector<size_t> wanted_;
};

}  // namespace headroom
