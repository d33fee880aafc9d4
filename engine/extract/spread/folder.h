#pragma once

// The hidden files through which the steps of a spread dump hand on its work.
// docs/reference/parallelism.md lists them.

#include <string>

#include "engine/dumpfile/manifest.h"
#include "engine/extract/writer/dump_folder.h"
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

// Writes the manifest as far as the prepare step knows it. With every shard's result it makes the
// whole one, so the finish step needs no snapshot, which nothing keeps from garbage collection by
// then.
void WriteDraft(Storage& storage, const Manifest& manifest, int shards);
void WriteResult(Storage& storage, const Manifest& manifest, const Shard& shard);

// Returns whether there is a draft, and a result from each of its shards.
bool HasEveryResult(const Storage& storage);

// The next two functions need the folder's lock, and AssembleManifest() needs StopShards() first.

// Withdraws the shares and waits for the shards' locks, so that afterwards no shard of any attempt
// writes here. Throws kLockTimeout while one runs.
void StopShards(Attempt& attempt, const DumpFolder& folder);
// Joins the draft and the shards' results. If a file has been lost it throws kSourceChanged, so
// that the next attempt goes by the journals.
Manifest AssembleManifest(Storage& storage, Bytes job_memory);

// Moves what the shards have done into the dump's journal. Call StopShards() first.
void FoldShards(Storage& storage);
void RemoveSpreadFiles(Storage& storage);

}  // namespace headroom
