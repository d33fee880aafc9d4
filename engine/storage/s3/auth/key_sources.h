#pragma once

#include "engine/storage/s3/auth/identity.h"
#include "engine/storage/s3/client/http.h"

namespace headroom::s3 {

struct IssuedKeys {
  Credentials credentials;
  std::optional<std::time_t> expiry;
};

// Reads the identity's files and asks its services, once each. Throws kStorageUnreachable where
// another try may help, and otherwise kStorageFailed.
IssuedKeys FetchKeys(const Identity& identity, std::string_view region, Http& http,
                     const std::stop_token& stop);

}  // namespace headroom::s3
