#pragma once

#include <string>

#include "engine/base/options.h"

namespace headroom {

struct TlsOptions {
  TlsMode mode = TlsMode::kPreferred;
  std::string ca_file;  // If it is empty, the system's CAs are used.
  std::string cert_file;
  std::string key_file;
};

// Where a server is and how to log in.
struct Endpoint {
  std::string host;
  int port = 3306;
  std::string socket;  // If it is set, it is used instead of the host and port.
  std::string user;
  std::string password;
  TlsOptions tls;
  // What the sessions are for, such as "Dump prod/shop". It goes into a connection attribute and,
  // for the process list, into a comment before each statement.
  std::string label;
  bool allows_cleartext_password = false;
  // Whether all sessions must be on one server, where the address leads to several replicas.
  bool needs_one_server = false;
  // This is that server's ReadServerIdentity(). If it is empty, the first to answer is used.
  std::string identity;

  std::string Address() const { return socket.empty() ? fmt::format("{}:{}", host, port) : socket; }
};

}  // namespace headroom
