#pragma once

#include <map>
#include <string>

#include "engine/import/definition_fit.h"
#include "engine/sql/dialect.h"

namespace headroom {

// Fits definitions to a server that needs it, asking once about each collation.
class ServerFit {
 public:
  ServerFit(const Traits& traits, bool lacks_latin1)
      : traits_(traits), lacks_latin1_(lacks_latin1) {}

  FittedDefinition Table(Connection& connection, std::string create);
  FittedDefinition Database(Connection& connection, std::string create);

 private:
  bool Knows(Connection& connection, const std::string& charset, const std::string& collation);

  const Traits& traits_;
  bool lacks_latin1_;
  std::map<std::string, bool> known_;
};

}  // namespace headroom
