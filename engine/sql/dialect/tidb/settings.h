#pragma once

// What TiDB's sessions are set to, and what the server can do, as pure functions of its facts.

#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/dialect/tidb/facts.h"

namespace headroom::tidb {

Traits TraitsOf(const Facts& facts);

std::vector<std::string> FixedSettings(const Facts& facts);
SessionVariables SettingsFor(const Facts& facts, const Plan& plan);

// Whether a connection that uses chunk RPC keeps whole responses alive after its statements.
bool LeaksThroughChunkRpc(const Facts& facts);

// Both take a name in lower case. A user may set neither kind.
bool DecidesExactness(std::string_view variable);
bool ChangesTheInstance(std::string_view variable);

}  // namespace headroom::tidb
