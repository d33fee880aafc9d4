#include "engine/source/sqlfile/reach.h"

#include <fmt/format.h>

#include <utility>

#include "engine/base/text.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {
namespace {

size_t HashOfName(std::string_view name) { return std::hash<std::string>()(ToLower(name)); }

// Takes tokens one at a time, so that a long INSERT need not be held as tokens.
class ReachSearch {
 public:
  // Without `strings`, it does not look into strings.
  ReachSearch(std::string_view sql_mode, const std::set<std::string>& known, FileReach& reach,
              FileReach* strings)
      : sql_mode_(sql_mode), known_(known), reach_(reach), strings_(strings) {}

  size_t Run(std::string_view sql) && {
    constexpr size_t kTokensAtOnce = 1024;
    size_t count = 0;
    for (bool has_more = true; has_more;) {
      Tokens tokens = Tokenize(sql, sql_mode_, kTokensAtOnce);
      tokens.pop_back();
      has_more = tokens.size() == kTokensAtOnce;
      count += tokens.size();
      for (Token& token : tokens) {
        sql.remove_prefix(token.space.size() + token.text.size());
        Take(std::move(token));
      }
    }
    Take({});
    return count;
  }

 private:
  // A token is judged once its successor is known.
  void Take(Token next) {
    before_ = std::exchange(token_, std::exchange(next_, std::move(next)));
    if (token_.kind == Token::Kind::kEnd) return;
    if (token_.kind == Token::Kind::kString && !IsInString() && !in_rows_ && !is_prose_)
      SearchString();
    if (!token_.Is("=")) is_prose_ = token_.IsOneOf({"COMMENT", "MESSAGE_TEXT"});
    if (token_.IsName() && !in_rows_) reach_.names.insert(HashOfName(token_.Name()));
    if (before_.Is(".")) return;
    if (token_.IsName() && next_.Is(".") && known_.contains(ToLower(token_.Name())))
      reach_.qualifiers.insert(ToLower(token_.Name()));
    FollowDatabase();
    if (reach_.beyond.empty()) reach_.beyond = Beyond();
    FollowStatement();
  }

  // A database's name may be a piece by itself.
  void SearchString() {
    const std::string value = token_.Value();
    if (known_.contains(ToLower(value))) strings_->qualifiers.insert(ToLower(value));
    ReachSearch(sql_mode_, known_, *strings_, nullptr).Run(value);
  }

  bool IsInString() const { return strings_ == nullptr; }
  bool StartsStatement() const { return before_.kind == Token::Kind::kEnd || before_.Is(";"); }

  void FollowDatabase() {
    if (awaits_database_ && !token_.IsOneOf({"IF", "NOT", "EXISTS"})) {
      // ALTER DATABASE may leave out the name.
      if (token_.IsName() && !token_.IsOneOf({"DEFAULT", "CHARACTER", "CHARSET", "COLLATE"})) {
        reach_.databases.insert(token_.Name());
        if (creates_database_) reach_.created_databases.insert(token_.Name());
      }
      awaits_database_ = false;
    } else if ((token_.Is("USE") && StartsStatement() && !IsInString()) ||
               (token_.IsOneOf({"DATABASE", "SCHEMA"}) &&
                before_.IsOneOf({"CREATE", "REPLACE", "ALTER", "DROP"}))) {
      awaits_database_ = true;
      creates_database_ = before_.IsOneOf({"CREATE", "REPLACE"});
    }
  }

  void FollowStatement() {
    if (token_.Is(";")) in_rows_ = sets_columns_ = sets_variables_ = alters_table_ = false;
    if (token_.Is("SET") && !alters_table_ && !before_.Is("CHARACTER")) sets_variables_ = true;
    if (token_.IsOneOf({"INSERT", "REPLACE"}) && StartsStatement()) in_rows_ = true;
    if (token_.IsOneOf({"UPDATE", "INSERT", "REPLACE"})) sets_columns_ = true;
    if (token_.Is("TABLE")) alters_table_ = true;
    if (token_.Is("PREPARE") || (token_.Is("EXECUTE") && next_.Is("IMMEDIATE")))
      reach_.runs_strings = true;
  }

  bool FollowsSet() const { return before_.Is("SET") || (before_.Is(",") && sets_variables_); }

  // Words that are not reserved may be the names of columns.
  bool IsBeyond() const {
    if (token_.IsOneOf({"GRANT", "REVOKE", "KILL", "PURGE", "OUTFILE", "LOAD"})) return true;
    if (StartsStatement() &&
        token_.IsOneOf({"INSTALL", "UNINSTALL", "SHUTDOWN", "RESTART", "RESET", "SOURCE"}))
      return true;
    if (token_.IsOneOf({"CREATE", "ALTER", "DROP", "RENAME", "REPLACE"}) && !alters_table_ &&
        !in_rows_)
      return next_.IsOneOf(
          {"USER", "ROLE", "SERVER", "TABLESPACE", "LOGFILE", "INSTANCE", "RESOURCE", "PLACEMENT"});
    if (token_.IsOneOf({"CHANGE", "START", "STOP"}) && !alters_table_)
      return next_.IsOneOf({"MASTER", "REPLICATION", "SLAVE", "REPLICA"});
    if (token_.Is("SET") && !sets_columns_ && next_.Is("PASSWORD")) return true;
    if (token_.Is("DEFAULT") && before_.Is("SET")) return next_.Is("ROLE");
    if (token_.IsOneOf({"GLOBAL", "PERSIST", "PERSIST_ONLY"}))
      return FollowsSet() && next_.IsName();
    if (token_.IsOneOf({"@@GLOBAL", "@@PERSIST", "@@PERSIST_ONLY"})) return FollowsSet();
    if (token_.IsOneOf({"FEDERATED", "SPIDER", "CONNECT"}))
      return alters_table_ && before_.IsOneOf({"ENGINE", "="});
    return (token_.Is("DUMPFILE") && before_.Is("INTO")) ||
           (token_.Is("SONAME") && next_.kind == Token::Kind::kString);
  }

  std::string Beyond() const {
    if (!IsBeyond()) return "";
    const bool has_object = token_.IsOneOf({"CREATE", "ALTER", "DROP", "RENAME", "SET", "CHANGE"});
    return has_object ? fmt::format("{} {}", token_.text, next_.text) : token_.text;
  }

  std::string_view sql_mode_;
  const std::set<std::string>& known_;
  FileReach& reach_;
  FileReach* strings_;
  Token before_;
  Token token_;
  Token next_;
  bool is_prose_ = false;  // A string here is no SQL.
  bool awaits_database_ = false;
  bool creates_database_ = false;
  // These describe the statement so far.
  bool in_rows_ = false;
  bool sets_columns_ = false;
  bool sets_variables_ = false;
  bool alters_table_ = false;
};

}  // namespace

bool FileReach::Names(std::string_view name) const { return names.contains(HashOfName(name)); }

void FileReach::Add(FileReach&& more) {
  databases.merge(more.databases);
  created_databases.merge(more.created_databases);
  qualifiers.merge(more.qualifiers);
  names.merge(more.names);
  if (beyond.empty()) beyond = more.beyond;
  runs_strings = runs_strings || more.runs_strings;
}

size_t AddReach(std::string_view sql, std::string_view sql_mode, const std::set<std::string>& known,
                FileReach& code, FileReach& strings) {
  return ReachSearch(sql_mode, known, code, &strings).Run(sql);
}

}  // namespace headroom
