#pragma once

// These say what is wrong with a reply of S3 or of the token service, and how to fix it. They do no
// I/O.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "engine/storage/s3/client/http.h"

namespace headroom::s3 {

struct Fault {
  std::string code;   // The reply's error code, such as NoSuchKey, if it has one.
  std::string cause;  // The cause in words for the user.
  std::string fix;
  bool may_pass = false;
  bool is_answer = false;  // The service itself has answered, so the endpoint is right.
  std::string region;      // The bucket's region, if the reply names it.

  // Returns the cause and the fix, without any of `secrets`, which a server may have quoted.
  std::string Explain(const std::vector<std::string>& secrets) const;
};

// Returns the reply's fault, or nothing for a success. If `document` is given, only an XML document
// of that name is a success: S3 sends its status before it knows whether a long operation will
// succeed.
std::optional<Fault> FindFault(const HttpReply& reply, std::string_view document = "");

// Returns the delay after `tries` tries. It grows from 100 ms to 5 s, and `chance`, from 0 to 1,
// takes off up to half.
std::chrono::milliseconds RetryDelay(int tries, double chance);

}  // namespace headroom::s3
