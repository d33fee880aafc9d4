#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/load/loader/loader_pool.h"

namespace headroom {

inline constexpr const char* kDiffers = "Differs";  // A TableResult::result.

// Reads each table's files and its destination, as a dump would, and compares their rows. Returns a
// phrase for each table that differs, which also gets a result in the tracker. `on_progress` is
// called from any thread, with work that adds up to twice the tables' rows.
std::vector<std::string> CompareRows(
    Attempt& attempt, ServerLink& link, LoaderPool& loaders,
    std::span<const TableImport* const> tables,
    const std::function<void(const Tracker::Advance&)>& on_progress);

}  // namespace headroom
