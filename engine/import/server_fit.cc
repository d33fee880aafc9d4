#include "engine/import/server_fit.h"

#include <functional>

namespace headroom {

FittedDefinition ServerFit::Table(Connection& connection, std::string create) {
  if (traits_.native_definitions) return {std::move(create)};
  return FitTable(create, std::bind_front(&ServerFit::Knows, this, std::ref(connection)),
                  traits_.check_constraints);
}

FittedDefinition ServerFit::Database(Connection& connection, std::string create) {
  if (traits_.native_definitions) return {std::move(create)};
  return FitDatabase(create, std::bind_front(&ServerFit::Knows, this, std::ref(connection)));
}

bool ServerFit::Knows(Connection& connection, const std::string& charset,
                      const std::string& collation) {
  if (charset == "latin1" && lacks_latin1_) return false;
  const std::string probe =
      fmt::format("DO CONVERT('' USING {}){}", QuoteName(charset),
                  collation.empty() ? "" : " COLLATE " + QuoteName(collation));
  if (const auto found = known_.find(probe); found != known_.end()) return found->second;
  try {
    connection.Execute(probe);
    return known_[probe] = true;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return known_[probe] = false;
  }
}

}  // namespace headroom
