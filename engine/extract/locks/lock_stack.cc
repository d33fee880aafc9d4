#include "engine/extract/locks/lock_stack.h"

#include <algorithm>

namespace headroom {

void LockStack::CutTo(size_t height) {
  tables_.resize(height);
  marks_.erase(std::ranges::upper_bound(marks_, height), marks_.end());
}

std::optional<size_t> LockStack::CleanCut(const IsFinished& is_finished) const {
  size_t height = size();
  while (height > 0 && is_finished(tables_[height - 1])) --height;
  const auto mark = std::ranges::lower_bound(marks_, height);
  return mark != marks_.end() && *mark < size() ? std::optional(*mark) : std::nullopt;
}

std::optional<size_t> LockStack::FullCut(const IsFinished& is_finished) const {
  const auto lowest = std::ranges::find_if(tables_, is_finished);
  if (lowest == tables_.end()) return std::nullopt;
  const auto above =
      std::ranges::upper_bound(marks_, static_cast<size_t>(lowest - tables_.begin()));
  return above == marks_.begin() ? std::nullopt : std::optional(*std::prev(above));
}

}  // namespace headroom
