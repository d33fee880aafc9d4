#include "engine/extract/locks/held_tables.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace headroom {

void HeldTables::Reset(const std::vector<Table>& tables) {
  const std::scoped_lock lock(mutex_);
  wanted_.clear();
  tables_.clear();
  tables_.reserve(tables.size());
  for (const Table& table : tables) tables_.push_back({table.name});
}

TableName HeldTables::NameOf(size_t table) const {
  const std::scoped_lock lock(mutex_);
  return tables_[table].name;
}

void HeldTables::SetHeld(size_t table, bool held) {
  const std::scoped_lock lock(mutex_);
  tables_[table].held = held;
}

void HeldTables::SetAllHeld(bool held) {
  const std::scoped_lock lock(mutex_);
  for (State& table : tables_) table.held = held;
}

std::vector<size_t> HeldTables::Held() const {
  const std::scoped_lock lock(mutex_);
  std::vector<size_t> held;
  for (size_t table = 0; table < tables_.size(); ++table) {
    if (tables_[table].held) held.push_back(table);
  }
  return held;
}

void HeldTables::Finish(size_t table) {
  const std::scoped_lock lock(mutex_);
  tables_[table].finished = true;
}

bool HeldTables::IsFinished(size_t table) const {
  const std::scoped_lock lock(mutex_);
  return tables_[table].finished;
}

void HeldTables::Want(size_t table) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(tables_[table].wanted, true)) wanted_.push_back(table);
}

bool HeldTables::IsWanted(size_t table) const {
  const std::scoped_lock lock(mutex_);
  return tables_[table].wanted;
}

std::vector<size_t> HeldTables::Wanted() const {
  const std::scoped_lock lock(mutex_);
  std::vector<size_t> held;
  std::ranges::copy_if(wanted_, std::back_inserter(held),
                       [&](size_t table) { return tables_[table].held; });
  return held;
}

}  // namespace headroom
