#pragma once

// A span in JSON, as the journal and a shard's share both hold it.

#include "engine/dump/chunk.h"
#include "engine/format/file_entries.h"

namespace headroom {

Json ToJson(const Span& span);
// Throws kDumpDamaged or a Json::exception, and accepts as a key only what KeyLiterals() writes.
Span SpanIn(const Json& json, const Table& table);

}  // namespace headroom
