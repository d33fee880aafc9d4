#include "engine/load/target/definition_fitter.h"

#include <functional>

#include "engine/load/plan/definitions/collations.h"

namespace headroom {
namespace {

bool HasCollation(Connection& connection, const std::string& charset,
                  const std::string& collation) {
  try {
    connection.Execute(fmt::format("DO CONVERT('' USING {}){}", QuoteName(charset),
                                   collation.empty() ? "" : " COLLATE " + QuoteName(collation)));
    return true;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return false;
  }
}

}  // namespace

FittedDefinition DefinitionFitter::Table(Connection& connection, std::string create) {
  return dialect_.FitTable(Collated(std::move(create)),
                           std::bind_front(&DefinitionFitter::Knows, this, std::ref(connection)));
}

FittedDefinition DefinitionFitter::Database(Connection& connection, std::string create) {
  return dialect_.FitDatabase(
      Collated(std::move(create)),
      std::bind_front(&DefinitionFitter::Knows, this, std::ref(connection)));
}

std::string DefinitionFitter::Collated(std::string create) const {
  if (collations_.empty() && !source_.omits_general_collation) return create;
  Tokens tokens = Tokenize(create);
  if (source_.omits_general_collation) SpellOutGeneralCollation(tokens);
  MapCollations(tokens, collations_);
  return Join(tokens);
}

bool DefinitionFitter::Knows(Connection& connection, const std::string& charset,
                             const std::string& collation) {
  if (charset == "latin1" && source_.lacks_latin1) return false;
  const std::string key = QuoteNames({charset, collation});
  if (!known_.contains(key)) known_[key] = HasCollation(connection, charset, collation);
  return known_[key];
}

std::string WhyNotCollated(Connection& connection, const Tokens& statement) {
  for (const std::string& collation : CollationsIn(statement)) {
    if (collation == "default" ||
        HasCollation(connection, collation.substr(0, collation.find('_')), collation))
      continue;
    return fmt::format(
        "the server lacks the collation {0}, which collations (--collation {0}=NEW) can replace",
        collation);
  }
  return "";
}

}  // namespace headroom
