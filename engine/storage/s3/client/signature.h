#pragma once

// These functions implement AWS Signature Version 4. libcurl has a signer too, but what it does to
// a path and a query differs between its releases. Nothing here does I/O.

#include <ctime>

#include "engine/storage/s3/client/settings.h"

namespace headroom::s3 {

struct Credentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;

  bool operator==(const Credentials&) const = default;
};

struct Message {
  std::string_view method;
  Address address;
  Values query;
  Values headers;  // Their names are in lower case.
  std::string body_sha256;
};

// Returns the message's headers, with the host, the time, the token and the signature over all of
// them.
Values SignedHeaders(const Message& message, const Credentials& credentials,
                     std::string_view region, std::string_view service, std::time_t now);

std::string Sha256Hex(std::string_view bytes);
std::string Md5Base64(std::string_view bytes);

// Returns 128 random bits, in hex.
std::string RandomToken();

}  // namespace headroom::s3
