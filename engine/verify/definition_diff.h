#pragma once

// These functions compare a dump's definition with what a server prints of its restored copy. Only
// a server of the source's own version prints the same text. They do no I/O.

#include <string>
#include <vector>

#include "engine/sql/catalog/objects.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Returns a phrase for each part of the table that the copy lacks or has in another form. Without
// `same_version`, it compares the names of columns and indexes, and what the columns can hold.
std::vector<std::string> DiffTable(const Tokens& dumped, const Tokens& restored, bool same_version);

// Returns whether the two have one body, on a server of the source's version.
bool HaveSameBody(ObjectKind kind, const Tokens& dumped, const Tokens& restored);

}  // namespace headroom
