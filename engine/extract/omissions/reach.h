#pragma once

// A server hides what an account has no privilege on, and gives no error. So a dump must work out
// from the grants what it may have missed.

#include <set>
#include <string>

#include "engine/extract/omissions/omissions.h"
#include "engine/runtime/server_link.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {

// Says where a dump has less than the filter selects.
struct Gaps {
  std::set<TableName> left_out;  // These tables were listed.
  // These databases may have tables and views, or routines, that the dump lacks.
  std::set<std::string> lack_tables;
  std::set<std::string> lack_routines;
};

// Removes from the catalog what the dump cannot read or is to leave out, and adds all that it will
// lack for that to `omissions`. The catalog's tables need not be described yet.
Gaps LimitToReach(Attempt& attempt, ServerLink& link, Catalog& catalog, Omissions& omissions);

}  // namespace headroom
