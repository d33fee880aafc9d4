#pragma once

#include <span>
#include <stop_token>
#include <string>

#include "engine/source/complete_dump.h"

namespace headroom {

// Reads each of the dump's files, and calls `on_damage` for one that does not have its checksum.
// With identities it decrypts them too. It stops once `on_damage` returns false.
void ReadChecksums(const Storage& folder, const CompleteDump& dump,
                   std::span<const age::Identity> identities, Bytes job_memory,
                   const std::stop_token& stop,
                   const std::function<bool(const StoredFile&, const Error&)>& on_damage);

// Returns a sentence if every file is as the manifest says, and otherwise throws kDumpDamaged. It
// throws kPartial for a dump that is intact but partial.
std::string VerifyDump(const std::string& location, std::span<const age::Identity> identities,
                       Bytes job_memory, const std::stop_token& stop);

}  // namespace headroom
