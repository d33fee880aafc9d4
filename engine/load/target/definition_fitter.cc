#include "engine/load/target/definition_fitter.h"

#include <functional>

namespace headroom {

FittedDefinition DefinitionFitter::Table(Connection& connection, std::string create) {
  return dialect_.FitTable(std::move(create),
                           std::bind_front(&DefinitionFitter::Knows, this, std::ref(connection)));
}

FittedDefinition DefinitionFitter::Database(Connection& connection, std::string create) {
  return dialect_.FitDatabase(
      std::move(create), std::bind_front(&DefinitionFitter::Knows, this, std::ref(connection)));
}

bool DefinitionFitter::Knows(Connection& connection, const std::string& charset,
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
