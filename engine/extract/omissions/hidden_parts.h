#pragma once

#include <vector>

#include "engine/extract/omissions/omissions.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Adds to the described tables what a plain reading would miss: their earlier rows, and the members
// and defaults that the server does not print. What it cannot add is an omission, and so are
// generated values that a restore would change.
void AddHiddenParts(Attempt& attempt, ServerLink& link, std::vector<Table>& tables,
                    Omissions& omissions);

}  // namespace headroom
