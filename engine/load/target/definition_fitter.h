#pragma once

#include <map>
#include <string>

#include "engine/sql/dialect/dialect.h"

namespace headroom {

// Fits definitions to a server that needs it, asking once about each collation.
class DefinitionFitter {
 public:
  DefinitionFitter(const Dialect& dialect, bool lacks_latin1)
      : dialect_(dialect), lacks_latin1_(lacks_latin1) {}

  FittedDefinition Table(Connection& connection, std::string create);
  FittedDefinition Database(Connection& connection, std::string create);

 private:
  bool Knows(Connection& connection, const std::string& charset, const std::string& collation);

  const Dialect& dialect_;
  bool lacks_latin1_;
  std::map<std::string, bool> known_;
};

}  // namespace headroom
