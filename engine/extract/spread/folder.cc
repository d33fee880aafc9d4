#include "engine/extract/spread/folder.h"

#include <algorithm>

#include "engine/extract/writer/folder_claim.h"
#include "engine/source/complete_dump.h"
#include "engine/source/foreign/foreign_dump.h"

namespace headroom {
namespace {

std::string DraftName(int shards) { return fmt::format("{}{}.draft", kSpreadPrefix, shards); }

std::vector<std::string> SpreadFiles(const Listing& files, std::string_view suffix = "") {
  std::vector<std::string> names;
  for (auto file = files.lower_bound(kSpreadPrefix);
       file != files.end() && file->first.starts_with(kSpreadPrefix); ++file) {
    if (file->first.ends_with(suffix)) names.push_back(file->first);
  }
  return names;
}

std::vector<std::string> SpreadFiles(const Listing& files, ShardFile kind) {
  return SpreadFiles(files, NameOf(kind));
}

// Returns the number of results, or 0 unless there is a draft and a result from each of its shards.
int CountResults(const Listing& files) {
  const auto shards = static_cast<int>(SpreadFiles(files, ShardFile::kResult).size());
  for (int index = 0; index < shards; ++index) {
    if (!files.contains(ShardFileName({index, shards}, ShardFile::kResult))) return 0;
  }
  return files.contains(DraftName(shards)) ? shards : 0;
}

void Write(Storage& storage, const std::string& name, const Manifest& manifest) {
  storage.Sync();  // It says that its files are there.
  const auto sink = storage.Create(name);
  WriteManifest(manifest, *sink);
  sink->Finish();
  storage.Sync();
}

void Merge(Manifest result, Manifest& whole) {
  for (DumpedTable& part : result.tables) {
    const auto table = std::ranges::lower_bound(whole.tables, part.name, {}, &DumpedTable::name);
    if (table == whole.tables.end() || table->name != part.name)
      throw Error(Reason::kDumpDamaged, "a shard has dumped {} unasked", part.name.Display());
    if (!part.schema.name.empty()) table->schema = std::move(part.schema);
    std::ranges::move(part.files, std::back_inserter(table->files));
  }
}

Manifest AssembleOrThrow(const Storage& storage, const Listing& files, Bytes job_memory) {
  const int shards = CountResults(files);
  if (shards == 0) throw Error(Reason::kDumpDamaged, "a shard's result is gone");
  const auto read = [&](const std::string& name) {
    return ParseManifest(ReadAll(*storage.Open(name), name, job_memory / 4));
  };
  Manifest manifest = read(DraftName(shards));
  for (int index = 0; index < shards; ++index)
    Merge(read(ShardFileName({index, shards}, ShardFile::kResult)), manifest);
  for (DumpedTable& table : manifest.tables) {
    std::ranges::sort(table.files, {},
                      [](const DataFile& file) -> const std::string& { return file.stored.name; });
  }
  ForEachFile(manifest, [&](const StoredFile& file) {
    const auto found = files.find(file.name);
    if (found == files.end() || found->second != file.size)
      throw Error(Reason::kDumpDamaged, "{} is not as its shard left it", file.name);
  });
  return manifest;
}

void AwaitLocks(Attempt& attempt, const DumpFolder& folder, const Listing& files) {
  for (const std::string& lock : SpreadFiles(files, ShardFile::kLock)) {
    const auto probe = OpenStorage(folder.location(), attempt.stop());
    if (AwaitLock(*probe, lock, attempt.tracker(), attempt.stop())) continue;
    const size_t start = kSpreadPrefix.size();
    throw Error(Reason::kLockTimeout, "shard {} is still dumping into {}; let it end",
                lock.substr(start, lock.find('-', start) - start), probe->location());
  }
}

}  // namespace

std::string ShardFileName(const Shard& shard, ShardFile file) {
  return fmt::format("{}{}-of-{}.{}", kSpreadPrefix, shard.index, shard.count, NameOf(file));
}

void WriteDraft(Storage& storage, const Manifest& manifest, int shards) {
  Write(storage, DraftName(shards), manifest);
}

void WriteResult(Storage& storage, const Manifest& manifest, const Shard& shard) {
  Write(storage, ShardFileName(shard, ShardFile::kResult), manifest);
}

bool HasEveryResult(const Storage& storage) { return CountResults(storage.List()) > 0; }

// A shard takes its lock and then reads its share. This removes the shares and then looks for
// locks, so at least one sees the other. The first look spares the shares if this step is early.
void StopShards(Attempt& attempt, const DumpFolder& folder) {
  Storage& storage = folder.files();
  {
    const Listing files = storage.List();
    if (SpreadFiles(files).empty()) return;
    AwaitLocks(attempt, folder, files);
    for (const std::string& share : SpreadFiles(files, ShardFile::kShare)) storage.Remove(share);
  }
  AwaitLocks(attempt, folder, storage.List());
}

Manifest AssembleManifest(Storage& storage, Bytes job_memory) {
  const Listing files = storage.List();
  try {
    return AssembleOrThrow(storage, files, job_memory);
  } catch (const Error& error) {
    if (error.reason() != Reason::kDumpDamaged) throw;
    for (const std::string& draft : SpreadFiles(files, ".draft")) storage.Remove(draft);
    throw Error(Reason::kSourceChanged, "the shards' results do not add up to a dump: {}",
                error.what());
  }
}

void FoldShards(Storage& storage) {
  const Listing files = storage.List();
  if (SpreadFiles(files).empty()) return;
  for (const std::string& draft : SpreadFiles(files, ".draft")) storage.Remove(draft);
  for (const std::string& journal : SpreadFiles(files, ShardFile::kJournal))
    FoldJournal(storage, journal);
  storage.Sync();
  for (const std::string& name : SpreadFiles(files)) storage.Remove(name);
}

void RemoveSpreadFiles(Storage& storage) {
  for (const std::string& name : SpreadFiles(storage.List())) storage.Remove(name);
}

}  // namespace headroom
