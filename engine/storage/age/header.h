#pragma once

// The text at the start of an age file. It holds the file's key, wrapped for each recipient.

#include <span>
#include <string>
#include <string_view>

#include "engine/storage/age/keys.h"

namespace headroom::age {

// Each recipient costs every file a key exchange and 98 bytes.
inline constexpr size_t kMostRecipients = 256;

using FileKey = Secret<16>;

std::string WriteHeader(const FileKey& key, std::span<const Recipient> recipients);

struct OpenedHeader {
  FileKey key;
  size_t size = 0;
};

// Reads the header, all of which must be in `start`, the first bytes of the file `name`. Throws
// kDumpDamaged, kWrongKey, or kUnsupportedDump for ASCII armor.
OpenedHeader OpenHeader(std::string_view start, std::span<const Identity> identities,
                        std::string_view name);

}  // namespace headroom::age
