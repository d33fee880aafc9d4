#pragma once

// The tables that a swap has moved away. They hold the names of the live tables' triggers and
// constraints until they are disposed of.

#include <string>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// A swap's own checkpoint has this in front of its name. Its slots hold negative numbers.
inline constexpr std::string_view kSwapMark = "swap ";
enum SwapSlot : size_t { kOldCountSlot, kKeepsOldSlot };

std::string SuffixOfOld(const ImportRun& run);
// Returns the table's name with a suffix, and room for the names that the server generates from it.
TableName NameApart(const TableName& table, const std::string& suffix);

// Drops those old tables of the run that exist, or with `keeps` sets them apart. It may be run
// again.
void DisposeOfOld(Attempt& attempt, ServerLink& link, const ImportRun& run,
                  const std::vector<TableName>& tables, bool keeps);

// Does that for each swap that has exchanged any of these tables and has not finished, except the
// one with the checkpoint `spared`. The attempt must have claimed the tables.
void DisposeOfAbandoned(Attempt& attempt, ServerLink& link, const std::vector<TableName>& tables,
                        const std::string& spared = "");

}  // namespace headroom
