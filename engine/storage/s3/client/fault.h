#pragma once

// What is wrong with a reply of S3 or of the token service, and what to do about it. Pure.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "engine/storage/s3/client/http.h"

namespace headroom::s3 {

struct Fault {
  std::string code;   // Such as NoSuchKey, if the reply has one.
  std::string cause;  // For the user.
  std::string fix;
  bool may_pass = false;
  std::string region;  // The bucket's, if the reply names it.

  // The cause and the fix, without any of `secrets`, which a server may have quoted.
  std::string Explain(const std::vector<std::string>& secrets) const;
};

// Empty for a success. A reply that has to be an XML `document` of that name is none if it is
// anything else: S3 sends its status before it knows whether a long operation will succeed.
std::optional<Fault> FindFault(const HttpReply& reply, std::string_view document = "");

// Before the next try after that many: from 100 ms to 5 s, less up to half by `chance`, from 0
// to 1.
std::chrono::milliseconds RetryDelay(int tries, double chance);

}  // namespace headroom::s3
