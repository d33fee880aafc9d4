#pragma once

// These functions make sure, before anything is changed, that the keys suit the input.

#include <span>

#include "engine/dumpfile/manifest.h"

namespace headroom {

// Throws kWrongKey unless the dump is plain, or one of the identities is a recipient's.
void RequireKey(const Manifest& manifest, std::span<const age::Identity> identities);

// Throws kInvalidSpec if there are identities, since `input` is not encrypted.
void RefuseKeys(std::span<const age::Identity> identities, std::string_view input);

}  // namespace headroom
