#pragma once

#include "engine/extract/spread/units.h"

namespace headroom {

// Cuts a table's pending spans, which hold about `bytes`, into parts of about `unit`, and returns
// the parts of each. It reads few rows where the key is dense integers or the server has Regions,
// and otherwise walks the key.
std::vector<std::vector<SizedSpan>> SplitSpans(ServerLink& link, Session& session,
                                               const Table& table, const std::vector<Span>& spans,
                                               Bytes bytes, Bytes unit);

}  // namespace headroom
