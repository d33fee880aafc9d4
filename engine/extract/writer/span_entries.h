#pragma once

// These functions convert a span to and from the JSON that the journal and a shard's share hold.

#include "engine/dumpfile/file_entries.h"
#include "engine/extract/chunks/chunk.h"

namespace headroom {

Json ToJson(const Span& span);
// Throws kDumpDamaged or a Json::exception, and accepts as a key only what KeyLiterals() writes.
Span SpanIn(const Json& json, const Table& table);

}  // namespace headroom
