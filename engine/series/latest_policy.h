#pragma once

// This decides which dump of a series is whole for a selection. It does no I/O.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/dumpfile/manifest.h"

namespace headroom {

// What one complete dump has of a selection.
struct DumpCoverage {
  static DumpCoverage Of(const Manifest& manifest, const TableFilter& selection);

  std::set<TableName> tables;
  std::optional<std::vector<std::string>> filter;  // It is the dump's own, as in Manifest.
  std::string flaw;  // It says why the dump is not whole whatever the others have, or is empty.
};

struct Lack {
  std::string why;
  // The dump does not say what it selected, so the table may have been dropped before it.
  bool is_in_doubt = false;
};

// Returns what keeps the dump from being whole. `known` are the selected tables that any dump of
// the series has. One that the dump's filter would have taken was gone by then, and is not missed.
std::optional<Lack> FindLack(const DumpCoverage& dump, const std::set<TableName>& known);

}  // namespace headroom
