#include "engine/source/sqlfile/run_on.h"

#include <algorithm>
#include <span>

#include "engine/base/text.h"

namespace headroom {
namespace {

bool IsSemicolon(const Token& token) { return token.Is(";"); }

// A block ends in END and at most a keyword and a label. No body creates a program.
bool GoesPastBlock(std::span<const Token> tokens) {
  const auto inner = std::ranges::find_if(tokens, IsSemicolon);
  const auto last = tokens.last(std::min<size_t>(3, tokens.end() - inner));
  if (std::ranges::none_of(last, [](const Token& token) { return token.Is("END"); })) return true;
  for (auto at = inner + 1; at + 1 < tokens.end(); ++at) {
    if (at[-1].IsOneOf({";", "OR"}) && at->IsOneOf({"CREATE", "REPLACE"}) &&
        at[1].IsOneOf({"DEFINER", "EVENT", "FUNCTION", "PROCEDURE", "TRIGGER"}))
      return true;
  }
  return false;
}

// A reserved word that changes something counts anywhere, and any other only at the start of a
// line. Its neighbours tell it from a function, a name or a part of a clause.
bool BeginsAnother(Verb verb, const Token& before, const Token& word, const Token& next) {
  if (before.IsOneOf({".", "AS", "CHAR", "CHARACTER", "FOR", "OR", "SHOW"}) ||
      next.IsOneOf({"(", "HISTOGRAM", "PARTITION"}) || (word.Is("UPDATE") && before.Is("KEY")) ||
      (word.Is("USE") && next.IsOneOf({"INDEX", "KEY"})) ||
      (word.Is("REPLACE") && (next.kind == Token::Kind::kString || next.IsOneOf({"SELECT", "AS"}))))
    return false;
  if (verb == Verb::kAlter && (before.Is("ON") || word.IsOneOf({"ALTER", "DROP", "RENAME", "SET"})))
    return false;
  if (word.IsOneOf({"INSERT", "REPLACE", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "RENAME",
                    "CALL", "LOAD", "SET", "USE"}))
    return true;
  if (!Contains(word.space, "\n")) return false;
  if (verb == Verb::kCreate || verb == Verb::kAlter || verb == Verb::kInsert)
    return word.IsOneOf({"TRUNCATE", "ROLLBACK"});
  return OpensStatement(word) && !word.IsOneOf({"IF", "WITH"});
}

// Returns whether a program's heading is over at this word. A trigger's event comes before ON.
bool IsInBody(const Token& before, const Token& word, const Token& next) {
  if (word.Is("SET")) return !before.IsOneOf({"CHAR", "CHARACTER"}) && !next.Is("(");
  return (OpensStatement(word) || word.Is("RETURN")) && !word.IsOneOf({"DO", "IF", "WITH", "("}) &&
         !next.IsOneOf({"ON", "OR"});
}

}  // namespace

bool OpensStatement(const Token& token) {
  return token.IsOneOf(
      {"ALTER",    "ANALYZE",    "BEGIN",   "CALL",   "CHANGE",   "CHECK",   "CHECKSUM", "COMMIT",
       "CREATE",   "DEALLOCATE", "DELETE",  "DESC",   "DESCRIBE", "DO",      "DROP",     "EXECUTE",
       "EXPLAIN",  "FLUSH",      "GRANT",   "IF",     "INSERT",   "INSTALL", "LOAD",     "LOCK",
       "OPTIMIZE", "PREPARE",    "RELEASE", "RENAME", "REPAIR",   "REPLACE", "RESET",    "REVOKE",
       "ROLLBACK", "SAVEPOINT",  "SELECT",  "SET",    "SHOW",     "SOURCE",  "START",    "STOP",
       "TRUNCATE", "UNLOCK",     "UPDATE",  "USE",    "WITH",     "("});
}

bool RunsOn(const Statement& statement) {
  const Tokens& tokens = statement.tokens;
  std::span own(tokens.begin(), tokens.end() - 1);
  while (!own.empty() && IsSemicolon(own.back())) own = own.first(own.size() - 1);
  const bool is_program = statement.verb == Verb::kCreate && !statement.objects[0].IsRelation();
  if (std::ranges::any_of(own, IsSemicolon)) return !is_program || GoesPastBlock(own);
  // A body may be any one statement, and ALTER has the most clauses that look like another.
  const Verb verb = is_program ? Verb::kAlter : statement.verb;
  bool in_heading = is_program || tokens[0].IsOneOf({"GRANT", "REVOKE"});
  int depth = 0;
  for (size_t at = is_program ? statement.name_at + 1 : 1; at < own.size(); ++at) {
    depth += tokens[at].Nesting();
    if (depth != 0) continue;
    if (!in_heading) {
      if (BeginsAnother(verb, tokens[at - 1], tokens[at], tokens[at + 1])) return true;
    } else if (is_program ? IsInBody(tokens[at - 1], tokens[at], tokens[at + 1])
                          : tokens[at].IsOneOf({"ON", "TO", "FROM"})) {
      in_heading = false;
    }
  }
  return false;
}

}  // namespace headroom
