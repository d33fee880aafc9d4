#pragma once

#include <ctime>
#include <span>

#include "engine/mask/references.h"

namespace headroom {

struct SubsetOptions {
  std::time_t now = 0;  // What NOW() is to mean in every statement.
  // The most memory that a statement keeps of one set of keys, if the server spills the rest.
  std::optional<Bytes> largest_set;
};

// Adds to each table's condition that its rows' parents meet theirs, through all levels, and sets
// what that costs. It does no I/O. Throws kInvalidSpec for a cycle of tables, and for a condition
// whose result may change from one statement to the next.
void DropOrphans(std::span<Table> tables, std::span<const Link> links,
                 const SubsetOptions& options);

}  // namespace headroom
