#pragma once

// The hidden files through which the steps of a spread dump hand on its work. docs/parallelism.md
// lists them.

#include <optional>
#include <string>

#include "engine/dumpfile/manifest.h"
#include "engine/runtime/attempt.h"

namespace headroom {

enum class ShardFile {
  kShare,
  kLock,
  kJournal,
  kResult,  // A manifest of the shard's own files, once its whole share is done.
};
constexpr auto EnumNames(ShardFile /*tag*/) {
  return Spellings("share", "lock", "journal", "result");
}

std::string ShardFileName(const Shard& shard, ShardFile file);

// The manifest as far as the prepare step knows it. With every shard's result it makes the whole
// one, so the finish step needs no snapshot, which nothing keeps from garbage collection by then.
void WriteDraft(Storage& storage, const Manifest& manifest, int shards);
void WriteResult(Storage& storage, const Manifest& manifest, const Shard& shard);

// Whether there is a draft, and a result from each of its shards.
bool HasEveryResult(const Storage& storage);

// These two need the folder's lock, and the second needs the first.

// From its return on no shard of any attempt writes here. Throws kLockTimeout while one runs.
void RecallShards(Attempt& attempt, Storage& storage);
// Throws kSourceChanged, so that the next attempt goes by the journals, if a file has been lost.
Manifest AssembleManifest(Storage& storage, Bytes job_memory);

// After RecallShards(): moves what they have done into the dump's journal.
void FoldShards(Storage& storage);
void RemoveSpreadFiles(Storage& storage);

}  // namespace headroom
