#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sql/dialect/dialect.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Gives definitions the request's collations and fits them to a server that needs it, asking once
// about each collation.
class DefinitionFitter {
 public:
  struct Source {
    bool lacks_latin1 = false;  // Its latin1 text must become UTF-8.
    bool omits_general_collation = false;
  };

  // `collations` must outlive it.
  DefinitionFitter(const Dialect& dialect, const std::vector<RenameRule>& collations, Source source)
      : dialect_(dialect), collations_(collations), source_(source) {}

  FittedDefinition Table(Connection& connection, std::string create);
  FittedDefinition Database(Connection& connection, std::string create);

 private:
  std::string Collated(std::string create) const;
  bool Knows(Connection& connection, const std::string& charset, const std::string& collation);

  const Dialect& dialect_;
  const std::vector<RenameRule>& collations_;
  Source source_;
  std::map<std::string, bool> known_;
};

// Returns a phrase about the first of the statement's collations that the server lacks, or "".
std::string WhyNotCollated(Connection& connection, const Tokens& statement);

}  // namespace headroom
