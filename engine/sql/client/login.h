#pragma once

// These functions open a connection, and hold everything in which MariaDB Connector/C and Oracle's
// client differ.

#include <mysql.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/base/units.h"
#include "engine/sql/client/endpoint.h"

namespace headroom {

using MysqlHandle = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

// Returns a logged-in handle that refuses packets above `max_packet`. Throws an Error that names
// the fix.
MysqlHandle Login(const Endpoint& endpoint, Bytes max_packet);

// Returns the endpoint with the TLS choice made that the client library cannot negotiate safely.
// The result serves all later logins.
Endpoint NegotiateTls(Endpoint endpoint);

// Returns whether the connection leaves this machine without TLS.
bool IsExposed(MYSQL* mysql);

int SocketOf(MYSQL* mysql);

// Does what Connection::ReadBinlog() says. Returns false after an error of the library's.
bool DumpBinlog(MYSQL* mysql, const std::string& file, uint32_t offset, uint32_t replica_id,
                const std::function<bool(std::string_view)>& on_event);

}  // namespace headroom
