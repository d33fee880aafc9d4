#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/syntax/constraints.h"

namespace headroom {

// A foreign key between two of a dump's tables, which go by their places.
struct Link {
  size_t child = 0;
  size_t parent = 0;
  std::vector<std::string> columns;
  std::vector<std::string> parent_columns;
  bool is_cut = false;  // The user lets it have orphans.

  // Returns the child's side, as `references` spells it.
  std::string Display(std::span<const Table> tables) const;
};

// Throws kInvalidSpec unless each is of the form "a.b(c,d)" to "e.f(g,h)" or to "none".
void CheckReferences(const std::vector<RenameRule>& references);

// Returns the keys between the tables, which are sorted: each table's `declared` ones and the
// user's. Throws kInvalidSpec for a reference that matches nothing.
std::vector<Link> FindLinks(std::span<const Table> tables,
                            std::span<const std::vector<ForeignKey>> declared,
                            const std::vector<RenameRule>& references);

}  // namespace headroom
