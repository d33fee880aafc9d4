#include "engine/load/plan/definitions/renamer.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/base/error.h"
#include "engine/sql/catalog/table.h"

namespace headroom {
namespace {

// Returns a database's name, or a database's and a table's.
std::vector<std::string> SplitName(const std::string& whole) {
  std::vector<std::string> names = SplitQualifiedName(whole);
  if (names.size() == 1 || names.size() == 2) return names;
  throw Error(Reason::kInvalidSpec,
              "cannot rename \"{}\": write database or database.table, and put a name with a dot "
              "in backticks",
              Abbreviate(whole, 200));
}

TableName NameIn(const std::vector<std::string>& path, const std::string& database) {
  return path.size() == 1 ? TableName{database, path[0]} : TableName{path[0], path[1]};
}

}  // namespace

// `a.b` is a database and a table, or a table and a column. It is taken for the first unless `a`
// also stands for a table in the statement; then the words before it tell.
class Renamer::BodyRewriter {
 public:
  // Unqualified names meant `database`, and will mean `new_database`.
  BodyRewriter(const Renamer& renamer, Tokens& tokens, std::string database,
               std::string new_database)
      : renamer_(renamer),
        tokens_(tokens),
        database_(std::move(database)),
        new_database_(std::move(new_database)) {}

  std::set<TableName> RewriteFrom(size_t at) && {
    std::set<std::string> may_be_tables;
    for (size_t i = at; i + 1 < tokens_.size(); ++i) {
      if (tokens_[i].IsName() && !tokens_[i + 1].Is(".")) may_be_tables.insert(tokens_[i].Name());
    }
    for (; at < tokens_.size(); ++at) {
      if (Steers(tokens_[at])) continue;
      const std::vector<std::string> path = PathAt(tokens_, at);
      const bool is_table = std::exchange(expects_table_, false);
      if (path.empty()) continue;
      const size_t last = at + 2 * path.size() - 2;
      if (path.size() > 2 || is_table) {
        NoteIfOutside(NameIn(path, database_));
        RewriteTable(at, path);
      } else if (path.size() == 1 && tokens_[at - 1].Is("CALL")) {
        NoteIfOutside({database_, ""});
      } else if (path.size() == 2 && (tokens_[last + 1].Is("(") || tokens_[at - 1].Is("CALL"))) {
        NoteIfOutside({path[0], ""});
        if (renamer_.Database(path[0]) != path[0])
          ReplacePath(tokens_, at, 1, QuoteName(renamer_.Database(path[0])));
      } else if (path.size() == 2) {
        may_be_tables.contains(path[0]) ? RewriteQualifier(at, path[0]) : RewriteTable(at, path);
      }
      at = last;
    }
    return std::move(outside_);
  }

 private:
  struct Level {
    bool lists_tables = false;
    bool takes_from = false;  // It is a function's, in which a value follows FROM.
  };

  void NoteIfOutside(const TableName& name) {
    if (renamer_.LeavesOutside(name) && !IsSystemSchema(name.database)) outside_.insert(name);
  }

  // Follows the words that say where tables are named. Returns true for such a word.
  bool Steers(const Token& token) {
    if (token.IsOneOf({"FROM", "UPDATE", "JOIN", "STRAIGHT_JOIN", "TABLE", "TABLES", "VIEW"})) {
      levels_.back().lists_tables = expects_table_ = !levels_.back().takes_from;
    } else if (token.IsOneOf({"INTO", "INSERT", "REPLACE", "TRUNCATE", "VALUE", "NEXTVAL",
                              "LASTVAL", "SETVAL"})) {
      // INSERT, REPLACE and TRUNCATE are functions too.
      expects_table_ = !(&token + 1)->Is("(") || token.IsOneOf({"NEXTVAL", "LASTVAL", "SETVAL"});
    } else if (token.IsOneOf(
                   {"SELECT", "WHERE", "SET", "GROUP", "ORDER", "HAVING", "LIMIT", "UNION", ";"})) {
      levels_.back().lists_tables = expects_table_ = false;
    } else if (token.Is("(")) {
      levels_.push_back(
          {.takes_from = (&token - 1)->IsOneOf({"EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "MID"})});
    } else if (token.Is(")") || token.Is(",")) {
      if (token.Is(")") && levels_.size() > 1) levels_.pop_back();
      expects_table_ = token.Is(",") && levels_.back().lists_tables;
    } else {
      return token.IsOneOf({"IGNORE", "LOW_PRIORITY", "FOR", "DUAL", "IF", "NOT", "EXISTS"});
    }
    return true;
  }

  void RewriteTable(size_t at, const std::vector<std::string>& path) {
    const TableName destination = renamer_.Table(NameIn(path, database_));
    if (destination != NameIn(path, new_database_))
      ReplacePath(tokens_, at, std::min<size_t>(path.size(), 2), destination.Quoted());
  }

  void RewriteQualifier(size_t at, const std::string& table) {
    const auto rule = renamer_.tables_.find({database_, table});
    if (rule != renamer_.tables_.end()) ReplacePath(tokens_, at, 1, QuoteName(rule->second.table));
  }

  const Renamer& renamer_;
  Tokens& tokens_;
  std::string database_;
  std::string new_database_;
  std::set<TableName> outside_;
  bool expects_table_ = false;
  std::vector<Level> levels_ = {Level()};  // It has one more than there are open parentheses.
};

Renamer::Renamer(const std::vector<RenameRule>& rules) {
  for (const RenameRule& rule : rules) {
    const std::vector<std::string> from = SplitName(rule.from);
    const std::vector<std::string> to = SplitName(rule.to);
    if (from.size() != to.size()) {
      throw Error(Reason::kInvalidSpec,
                  "cannot rename {} to {}: write both as database, or both as database.table",
                  rule.from, rule.to);
    }
    const bool is_new =
        from.size() == 1
            ? databases_.emplace(from[0], to[0]).second
            : tables_.emplace(TableName{from[0], from[1]}, TableName{to[0], to[1]}).second;
    if (!is_new) throw Error(Reason::kInvalidSpec, "{} is renamed twice; keep one rule", rule.from);
  }
}

std::string Renamer::Database(const std::string& source) const {
  const auto found = databases_.find(source);
  return found == databases_.end() ? source : found->second;
}

TableName Renamer::Table(const TableName& source) const {
  const auto found = tables_.find(source);
  return found == tables_.end() ? TableName{Database(source.database), source.table}
                                : found->second;
}

bool Renamer::LeavesOutside(const TableName& source) const {
  return Table(source) == source && std::ranges::none_of(databases_, [&](const auto& rule) {
           return rule.second == source.database;
         });
}

void Renamer::RequireAllUsed(const std::vector<std::string>& databases,
                             const std::vector<TableName>& tables) const {
  for (const auto& [from, to] : databases_) {
    if (std::ranges::find(databases, from) != databases.end()) continue;
    throw Error(Reason::kInvalidSpec, "cannot rename {}: the dump has no such database, only {}",
                from, ListSome(databases, 10));
  }
  for (const auto& [from, to] : tables_) {
    if (std::ranges::find(tables, from) != tables.end()) continue;
    throw Error(Reason::kInvalidSpec, "cannot rename {}: the dump has no such table",
                from.Display());
  }
}

Object Renamer::Destination(const Object& source) const {
  if (source.kind == ObjectKind::kTrigger) {
    const TableName table = Table({source.name.database, source.table});
    return {source.kind, {table.database, source.name.table}, table.table};
  }
  if (IsStoredProgram(source.kind))
    return {source.kind, {Database(source.name.database), source.name.table}};
  return {source.kind, Table(source.name)};
}

void Renamer::RewriteTable(Tokens& tokens, size_t name_at, const TableName& source,
                           const TableName& name) const {
  ReplacePath(tokens, name_at, PathAt(tokens, name_at).size(), name.Quoted());
  for (size_t at = name_at + 1; at < tokens.size(); ++at) {
    const bool names_sequence =
        tokens[at - 1].Is("(") && tokens[at - 2].IsOneOf({"NEXTVAL", "LASTVAL"});
    if (!names_sequence && !tokens[at - 1].Is("REFERENCES")) continue;
    const std::vector<std::string> path = PathAt(tokens, at);
    if (!path.empty())
      ReplacePath(tokens, at, path.size(), Table(NameIn(path, source.database)).Quoted());
  }
}

std::set<TableName> Renamer::RewriteObject(Tokens& create, const Object& source,
                                           const Object& destination) const {
  const std::string_view kind = NameOf(source.kind);
  size_t at = 0;
  // Replaces the path after the next such word.
  const auto rename_after = [&](std::string_view word, const std::string& name) {
    while (at + 1 < create.size() && !create[at++].Is(word)) {
    }
    while (create[at].IsOneOf({"IF", "NOT", "EXISTS"})) ++at;
    const size_t names = PathAt(create, at).size();
    if (names == 0 || !create[0].Is("CREATE")) {
      throw Error(Reason::kDumpDamaged, "the file of {} does not create it", source.Display());
    }
    ReplacePath(create, at, names, name);
    at += 2 * names - 1;
  };
  rename_after(kind.substr(kind.rfind(' ') + 1), destination.Quoted());
  if (source.kind == ObjectKind::kTrigger)
    rename_after("ON", TableName{destination.name.database, destination.table}.Quoted());
  return BodyRewriter(*this, create, source.name.database, destination.name.database)
      .RewriteFrom(at);
}

// A grant on a whole database takes a pattern, in which a backslash makes _ and % literal.
void Renamer::RewriteGrant(Tokens& grant) const {
  auto at = static_cast<size_t>(
                std::ranges::find_if(grant, [](const Token& token) { return token.Is("ON"); }) -
                grant.begin()) +
            1;
  const bool routine = at < grant.size() && grant[at].IsOneOf({"FUNCTION", "PROCEDURE"});
  if (routine) ++at;
  if (at + 3 >= grant.size() || !grant[at].IsName() || !grant[at + 1].Is(".")) return;
  std::string database = grant[at].Name();
  if (!routine && !grant[at + 2].Is("*")) {
    ReplacePath(grant, at, 2, Table({database, grant[at + 2].Name()}).Quoted());
    return;
  }
  const bool escaped = !routine && RE2::GlobalReplace(&database, R"(\\(.))", R"(\1)") > 0;
  std::string renamed = Database(database);
  if (renamed == database) return;
  // A source without wildcards must not gain any.
  if (!routine && (escaped || database.find_first_of("_%") == std::string::npos)) {
    RE2::GlobalReplace(&renamed, R"([_%\\])", R"(\\\0)");
  }
  grant[at].text = QuoteName(renamed);
}

size_t FindCreatedName(const Tokens& create, std::string_view kind) {
  size_t at = 1;
  while (at + 1 < create.size() && create[at].IsOneOf({"GLOBAL", "TEMPORARY"})) ++at;
  if (create[0].Is("CREATE") && create[at].Is(kind)) {
    while (create[++at].IsOneOf({"IF", "NOT", "EXISTS"})) {
    }
    if (create[at].IsName()) return at;
  }
  throw Error(Reason::kDumpDamaged, "a schema file holds \"{}\" where CREATE {} was expected",
              Abbreviate(Join(create), 60), kind);
}

std::string RewriteCreateDatabase(std::string_view create, const std::string& name) {
  Tokens tokens = Tokenize(create);
  tokens.erase(tokens.begin(),
               tokens.begin() + static_cast<ptrdiff_t>(FindCreatedName(tokens, "DATABASE")) + 1);
  return fmt::format("CREATE DATABASE IF NOT EXISTS {}{}", QuoteName(name), Join(tokens));
}

RenameRule ParseRenameFlag(std::string_view text, std::string_view flag) {
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '`') quoted = !quoted;
    if (text[i] == '=' && !quoted)
      return {std::string(text.substr(0, i)), std::string(text.substr(i + 1))};
  }
  throw Error(Reason::kInvalidSpec, "{} takes OLD=NEW, not \"{}\"", flag, Abbreviate(text, 200));
}

}  // namespace headroom
