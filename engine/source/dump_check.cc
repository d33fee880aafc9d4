#include "engine/source/dump_check.h"

#include <spdlog/spdlog.h>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/sizing/quantity.h"
#include "engine/source/decryption.h"

namespace headroom {

void ReadChecksums(const Storage& folder, const CompleteDump& dump,
                   std::span<const age::Identity> identities, Bytes job_memory,
                   const std::stop_token& stop,
                   const std::function<bool(const StoredFile&, const Error&)>& on_damage) {
  Budget budget(job_memory);
  PackedReader reader(folder, dump.manifest().compression, budget, identities);
  Buffer plain(budget, 64 * kKiB, "a buffer of decrypted bytes");
  bool goes_on = true;
  ForEachFile(dump.manifest(), [&](const StoredFile& file) {
    ThrowIfStopped(stop);
    if (!goes_on) return;
    try {
      dump.RequirePresent(file);
      reader.Verify(file);
      if (identities.empty()) return;
      for (reader.Open(file.name); reader.Read(plain.spare()) > 0;) ThrowIfStopped(stop);
    } catch (const Error& error) {
      if (error.reason() != Reason::kDumpDamaged) throw;
      goes_on = on_damage(file, error);
    }
  });
}

std::string VerifyDump(const std::string& location, std::span<const age::Identity> identities,
                       Bytes job_memory, const std::stop_token& stop) {
  const auto storage = OpenStorage(location, stop);
  const CompleteDump dump(*storage, job_memory, stop);
  const Manifest& manifest = dump.manifest();
  if (!manifest.IsEncrypted()) RefuseKeys(identities, storage->location());
  if (!identities.empty()) RequireKey(manifest, identities);
  if (dump.manifest().foreign)
    return fmt::format("The dump's files are well-formed. It is {}'s, and has no checksums of them",
                       dump.manifest().foreign->tool);
  int64_t files = 0;
  ForEachFile(manifest, [&](const StoredFile&) { ++files; });
  std::vector<std::string> damaged;
  ReadChecksums(*storage, dump, identities, job_memory, stop,
                [&](const StoredFile& file, const Error& error) {
                  spdlog::warn("{}", error.what());
                  damaged.push_back(file.name);
                  return true;
                });
  if (!damaged.empty()) {
    throw Located({Reason::kDumpDamaged, "the dump is damaged in {} of its {}: {}", damaged.size(),
                   Count(files, "file"), ListSome(damaged)},
                  {.file = damaged.front()});
  }
  std::string sentence = fmt::format("The dump's {} ({}) match its manifest{}",
                                     Count(files, "file"), FormatSize(StoredBytes(manifest)),
                                     identities.empty() ? "" : ", and the key opens them");
  if (!manifest.IsPartial()) return sentence;
  throw Error(Reason::kPartial, "{}. It restores, but lacks {}", sentence,
              DescribeOmissions(manifest.omissions));
}

}  // namespace headroom
