#pragma once

// A span in JSON, as the journal and a shard's share both hold it.

#include "engine/dumpfile/file_entries.h"
#include "engine/extract/chunks/chunk.h"

namespace headroom {

Json ToJson(const Span& span);
// Throws kDumpDamaged or a Json::exception, and accepts as a key only what KeyLiterals() writes.
Span SpanIn(const Json& json, const Table& table);

}  // namespace headroom
