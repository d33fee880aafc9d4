#include "engine/binlog/events/statement.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "engine/base/text.h"
#include "engine/sql/catalog/table.h"

namespace headroom::binlog {
namespace {

using Verb = Statement::Verb;

std::string Upper(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

class StatementReader {
 public:
  StatementReader(const Tokens& tokens, std::string_view database)
      : tokens_(tokens), database_(database) {}

  Statement Read() && {
    // MariaDB logs the variables of one statement with it.
    if (Peek().Is("SET") && Peek(1).Is("STATEMENT")) SkipPast({"FOR"});
    const Token& first = Take();
    statement_.what = first.kind == Token::Kind::kWord ? Upper(Abbreviate(first.text, 20)) : "";
    if (first.IsOneOf({"CREATE", "ALTER", "DROP"})) {
      ReadDefinition(first);
    } else if (first.Is("TRUNCATE")) {
      Accept({"TABLE"});
      ReadNames(Verb::kTruncate);
    } else if (first.Is("RENAME") && Accept({"TABLE", "TABLES"})) {
      statement_.what += " TABLE";
      ReadNames(Verb::kRename);
      if (statement_.names.size() % 2 != 0) RefuseAsUnknown();
    } else {
      ReadOther(first);
    }
    return std::move(statement_);
  }

 private:
  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  bool AtEnd() const { return Peek().kind == Token::Kind::kEnd; }
  const Token& Take() { return AtEnd() ? Peek() : tokens_[at_++]; }

  bool Accept(std::initializer_list<std::string_view> words) {
    if (!Peek().IsOneOf(words)) return false;
    ++at_;
    return true;
  }

  // Returns the word that it has found, or the end.
  const Token& SkipPast(std::initializer_list<std::string_view> words) {
    while (!AtEnd() && !Peek().IsOneOf(words)) ++at_;
    return Take();
  }

  void Refuse(std::string what) {
    statement_.verb = Verb::kUnsupported;
    statement_.what = std::move(what);
  }

  void RefuseAsUnknown() {
    if (statement_.verb != Verb::kUnsupported || !statement_.what.starts_with("a "))
      Refuse(fmt::format("a statement that Headroom does not know ({})", statement_.what));
  }

  std::optional<Statement::Named> TakeName() {
    while (Accept({"IF", "NOT", "EXISTS"})) {
    }
    const std::vector<std::string> path = PathAt(tokens_, at_);
    if (path.empty() || path.size() > 2) {
      RefuseAsUnknown();
      return std::nullopt;
    }
    const size_t start = std::exchange(at_, at_ + 2 * path.size() - 1);
    return Statement::Named{{path.size() == 2 ? path[0] : std::string(database_), path.back()},
                            start};
  }

  void ReadNames(Verb verb) {
    statement_.verb = verb;
    do {
      const auto name = TakeName();
      if (!name) return;
      statement_.names.push_back(*name);
      if (Accept({"WAIT"})) Take();
      Accept({"NOWAIT"});
    } while ((verb == Verb::kDrop || verb == Verb::kRename) && Accept({",", "TO"}));
  }

  void ReadOther(const Token& first) {
    if (first.Is("BEGIN")) {
      statement_.verb = Verb::kBegin;
      statement_.opens_transaction = true;
    } else if (first.Is("COMMIT")) {
      statement_.verb = Verb::kCommit;
      statement_.closes_transaction = true;
    } else if (first.Is("XA")) {
      Refuse("an XA transaction");
      statement_.opens_transaction = Peek().Is("START");
    } else if (first.Is("ROLLBACK")) {
      // Either is logged only where a table without transactions was changed, and the rows that it
      // undid stay in the log.
      Refuse("a ROLLBACK that could not undo all");
      statement_.closes_transaction = !Peek().Is("TO");
    } else if (first.IsOneOf({"SAVEPOINT", "RELEASE", "GRANT", "REVOKE", "FLUSH", "ANALYZE",
                              "OPTIMIZE", "REPAIR", "INSTALL", "UNINSTALL"}) ||
               (first.Is("RENAME") && Peek().Is("USER")) ||
               (first.Is("SET") && Peek().IsOneOf({"PASSWORD", "DEFAULT"})) ||
               Contains(Peek().space, kCheckpointComment) || first.kind == Token::Kind::kEnd) {
      statement_.verb = Verb::kNothing;
    } else if (first.IsOneOf(
                   {"INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD", "SELECT", "DO", "WITH"})) {
      Refuse(
          fmt::format("{} in statement format, which binlog_format ROW avoids", statement_.what));
    } else {
      RefuseAsUnknown();
    }
  }

  // Passes the words between the verb and its object. Returns whether TEMPORARY is among them.
  bool SkipModifiers() {
    for (bool is_temporary = false;;) {
      if (Accept({"TEMPORARY"})) {
        is_temporary = true;
      } else if (Accept({"ALGORITHM"})) {
        Take();
        Take();
      } else if (Accept({"DEFINER"})) {
        Take();
        Take();
        while (!AtEnd() && !Peek().IsOneOf({"SQL", "AGGREGATE", "VIEW", "TRIGGER", "FUNCTION",
                                            "PROCEDURE", "EVENT", "PACKAGE"}))
          ++at_;
      } else if (Accept({"SQL"})) {
        SkipPast({"DEFINER", "INVOKER"});
      } else if (!Accept({"OR", "REPLACE", "ONLINE", "OFFLINE", "IGNORE", "UNIQUE", "FULLTEXT",
                          "SPATIAL", "VECTOR", "AGGREGATE", "UNDO"})) {
        return is_temporary;
      }
    }
  }

  void ReadDefinition(const Token& first) {
    Verb verb = first.Is("CREATE") ? Verb::kCreate : Verb::kDrop;
    if (first.Is("ALTER")) verb = Verb::kAlter;
    const bool is_temporary = SkipModifiers();
    const Token& noun = Take();
    if (noun.kind == Token::Kind::kWord) statement_.what += " " + Upper(Abbreviate(noun.text, 20));
    // The rows of a temporary table reach another only by a statement, which is refused.
    if (is_temporary || noun.IsOneOf({"USER", "ROLE", "SERVER", "TABLESPACE", "LOGFILE", "INSTANCE",
                                      "RESOURCE", "REFERENCE"})) {
      statement_.verb = Verb::kNothing;
    } else if (noun.IsOneOf({"DATABASE", "SCHEMA"})) {
      ReadDatabase(verb);
    } else if (noun.Is("INDEX")) {
      SkipPast({"ON"});
      ReadNames(Verb::kAlter);
    } else if (noun.IsOneOf({"TABLE", "TABLES"})) {
      ReadNames(verb);
      if (statement_.verb == Verb::kCreate) ReadCreateTable();
      if (statement_.verb == Verb::kAlter) ReadAlterTable();
    } else if (const auto kind = ParseEnum<ObjectKind>(noun.text)) {
      statement_.kind = kind;
      ReadNames(verb);
      if (kind == ObjectKind::kTrigger && statement_.verb == Verb::kCreate) ReadTriggersTable();
    } else {
      RefuseAsUnknown();
    }
  }

  // ALTER DATABASE may leave the name out.
  void ReadDatabase(Verb verb) {
    statement_.is_database = true;
    if (Peek().IsOneOf({"DEFAULT", "CHARACTER", "CHARSET", "COLLATE", "READ", "ENCRYPTION"})) {
      statement_.verb = verb;
      statement_.names.push_back({{std::string(database_), ""}, at_ - 1});
      return;
    }
    ReadNames(verb);
    for (Statement::Named& named : statement_.names) named.name = {named.name.table, ""};
  }

  void ReadTriggersTable() {
    SkipPast({"ON"});
    database_ = statement_.names[0].name.database;
    statement_.other = TakeName();
  }

  void ReadCreateTable() {
    Accept({"("});
    if (Accept({"LIKE"})) statement_.other = TakeName();
    if (HasWord(tokens_, {"SELECT"}))
      return Refuse("CREATE TABLE ... SELECT in statement format, which binlog_format ROW avoids");
    const size_t size = tokens_.size();
    statement_.opens_transaction =
        size > 3 && tokens_[size - 3].Is("START") && tokens_[size - 2].Is("TRANSACTION");
  }

  void ReadAlterTable() {
    while (!AtEnd() && statement_.verb == Verb::kAlter) {
      const Token& word = Take();
      if (word.Is("TABLE")) {
        statement_.other = TakeName();
      } else if (word.Is("RENAME") && !Peek().IsOneOf({"COLUMN", "INDEX", "KEY"})) {
        Accept({"TO", "AS", "="});
        statement_.new_name = TakeName();
      }
    }
  }

  const Tokens& tokens_;
  std::string database_;
  size_t at_ = 0;
  Statement statement_;
};

}  // namespace

Statement Understand(const Tokens& tokens, std::string_view database) {
  return StatementReader(tokens, database).Read();
}

}  // namespace headroom::binlog
