#pragma once

// These functions derive TiDB's session settings and traits from its facts. They do no I/O.

#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/dialect/tidb/facts.h"

namespace headroom::tidb {

Traits TraitsOf(const Facts& facts);

std::vector<std::string> FixedSettings(const Facts& facts);
SessionVariables SettingsFor(const Facts& facts, const Plan& plan);

// Returns whether a connection that uses chunk RPC keeps whole responses alive after its
// statements.
bool LeaksThroughChunkRpc(const Facts& facts);

// These two take a variable's name in lower case. A user may not set a variable for which either
// returns true.
bool DecidesExactness(std::string_view variable);
bool ChangesTheInstance(std::string_view variable);

}  // namespace headroom::tidb
