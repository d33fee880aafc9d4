#include "engine/sql/client/variables.h"

#include <fmt/format.h>

namespace headroom {

std::optional<std::string> ReadVariable(Connection& connection, std::string_view name) {
  try {
    return connection.FirstRow(fmt::format("SELECT @@{}", name)).at(0);
  } catch (const SqlError& error) {
    if (error.code() != kSqlUnknownVariable) throw;
    return std::nullopt;
  }
}

}  // namespace headroom
