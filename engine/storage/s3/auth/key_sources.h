#pragma once

#include "engine/base/error.h"
#include "engine/storage/s3/auth/identity.h"
#include "engine/storage/s3/client/http.h"

namespace headroom::s3 {

// A service that issues keys has answered, but is too busy. The reason is kStorageUnreachable.
class KeysDelayed : public Error {
 public:
  using Error::Error;
};

struct IssuedKeys {
  Credentials credentials;
  std::optional<std::time_t> expiry;
};

// Reads the identity's files and asks its services. Only a refused web identity token is shown
// again, for a few seconds. Throws kStorageUnreachable where another try may help, and otherwise
// kStorageFailed.
IssuedKeys FetchKeys(const Identity& identity, std::string_view region, Http& http,
                     const std::stop_token& stop);

}  // namespace headroom::s3
