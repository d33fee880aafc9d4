#include "engine/source/decryption.h"

#include <algorithm>

#include "engine/base/error.h"

namespace headroom {

void RequireKey(const Manifest& manifest, std::span<const age::Identity> identities) {
  if (!manifest.IsEncrypted() ||
      std::ranges::any_of(identities, [&](const age::Identity& identity) {
        return std::ranges::count(manifest.recipients, identity.recipient().Text()) > 0;
      }))
    return;
  throw Error(Reason::kWrongKey,
              "the dump is encrypted, and {}; give the private key of {} with decrypt.secretRef "
              "(--identity)",
              identities.empty() ? "no key was given" : "not to any key that was given",
              Abbreviate(fmt::format("{}", fmt::join(manifest.recipients, " or ")), 600));
}

void RefuseKeys(std::span<const age::Identity> identities, std::string_view input) {
  if (identities.empty()) return;
  throw Error(Reason::kInvalidSpec,
              "{} is not encrypted, or its name does not end in {}; check that it is the right "
              "one, and remove decrypt (--identity)",
              input, age::kSuffix);
}

}  // namespace headroom
