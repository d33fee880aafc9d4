#include "engine/load/script/script_databases.h"

#include <algorithm>

#include "engine/load/plan/definitions/collations.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {

std::string ScriptDatabases::Follow(const Statement& statement, bool is_done) {
  const ImportOptions& options = attempt_.request().import;
  const std::string& source = statement.database;
  if (statement.verb == Verb::kDropDatabase) {
    dropped_.insert(source);
    return "";
  }
  const std::string destination = outline_.renamer().Database(source);
  const std::string defaults = statement.TextFrom(statement.name_at);
  const bool is_wanted = outline_.filter().MatchesWhole(source);
  const bool may_alter = !KeepsDefinitions(options.if_exists);
  if (statement.verb == Verb::kCreateDatabase) {
    if (!outline_.filter().MayMatch(source)) return "";
    options_[source] = defaults;
    const bool is_anew = dropped_.erase(source) > 0 || statement.or_replace;
    // Where the file's DROP has left the database in place, it still gets the new defaults.
    if (!is_wanted || is_done || Need(source, destination) || !is_anew || !may_alter) return "";
    return target_.RedefineDatabase(destination, defaults);
  }
  if (!is_wanted) return "";
  if (!may_alter || (!options_.contains(source) && outline_.EntriesIn(source).empty())) {
    attempt_.tracker().Note(
        fmt::format("The file's ALTER DATABASE {} was left out, as that is not its own.", source));
    return "";
  }
  if (is_done) return "";
  Need(source, destination);
  Tokens alter = Tokenize("ALTER DATABASE " + QuoteName(destination) + defaults);
  MapCollations(alter, options.collations);
  return Join(alter);
}

bool ScriptDatabases::Need(const std::string& source, const std::string& destination) {
  Connection& connection = target_.connection();
  if (!existing_.insert(destination).second ||
      std::ranges::binary_search(ListDatabases(connection), destination))
    return false;
  const auto found = options_.find(source);
  connection.Execute(
      target_.DefineDatabase(destination, found == options_.end() ? "" : found->second));
  return true;
}

}  // namespace headroom
