#include "engine/source/sqlfile/statement.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/source/sqlfile/run_on.h"

namespace headroom {
namespace {

constexpr size_t kLongestName = 256;

class Classifier {
 public:
  Classifier(Tokens tokens, const std::string& database) : database_(database) {
    statement_.tokens = std::move(tokens);
  }

  Statement Run() && {
    const Token& first = Take();
    if (first.IsOneOf({"INSERT", "REPLACE"})) {
      Insert(first);
    } else if (first.Is("CREATE")) {
      Create();
    } else if (first.Is("DROP")) {
      Drop();
    } else if (first.Is("ALTER")) {
      Alter();
    } else if (first.IsOneOf({"TRUNCATE", "DELETE"})) {
      if (!Skip({"TABLE", "FROM"}) && first.Is("DELETE")) Refuse();
      TakeThing(Verb::kEmpty, std::nullopt);
      RequireEnd();
    } else if (first.Is("USE")) {
      TakeDatabase(Verb::kUse);
      RequireEnd();
    } else if (first.IsOneOf({"SELECT", "DO"})) {
      Select();
    } else {
      Other(first);
    }
    if (RunsOn(statement_)) Refuse("a run of statements under one delimiter");
    // A function may do anything. Percona Server's mysqldump calls some to ask about MyRocks.
    if (statement_.verb == Verb::kPass && Has({"(", "INTO", ":", "NEXT", "NEXTVAL"}) &&
        !IsAboutMyRocks())
      Refuse();
    return std::move(statement_);
  }

 private:
  const Token& Peek(size_t ahead = 0) const {
    return statement_.tokens[std::min(at_ + ahead, statement_.tokens.size() - 1)];
  }
  const Token& Take() {
    const Token& token = Peek();
    if (token.kind != Token::Kind::kEnd) ++at_;
    return token;
  }
  bool Skip(std::initializer_list<std::string_view> words) {
    const size_t start = at_;
    while (Peek().IsOneOf(words)) ++at_;
    return at_ > start;
  }
  bool SkipTo(std::string_view word) {
    while (Peek().kind != Token::Kind::kEnd) {
      if (Take().Is(word)) return true;
    }
    return false;
  }
  bool Has(std::initializer_list<std::string_view> words) const {
    return HasWord(statement_.tokens, words);
  }

  void Insert(const Token& first) {
    Skip({"LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY"});
    statement_.insert = first.Is("REPLACE") ? "REPLACE"
                        : Skip({"IGNORE"})  ? "INSERT IGNORE"
                                            : "INSERT";
    Skip({"INTO"});
    TakeThing(Verb::kInsert, std::nullopt);
    if (Peek().Is("(")) {
      std::vector<std::string>& columns = statement_.columns.emplace();
      for (Take(); Peek().IsName(); Skip({","})) columns.push_back(Take().Name());
      if (!Take().Is(")")) Refuse();
    }
    if (!Take().IsOneOf({"VALUES", "VALUE"})) Refuse();
    RequireEnd();
  }

  void Create() {
    statement_.or_replace = Peek().Is("OR") && Peek(2).IsOneOf({"TABLE", "DATABASE", "SCHEMA"});
    if (statement_.or_replace)
      statement_.tokens.erase(statement_.tokens.begin() + 1, statement_.tokens.begin() + 3);
    Skip({"OR", "REPLACE", "UNIQUE", "FULLTEXT", "SPATIAL"});
    if (IsAboutAccounts()) return;
    if (Skip({"INDEX"})) return TakeIndexed();
    if (Skip({"DATABASE", "SCHEMA"})) return TakeDatabase(Verb::kCreateDatabase);
    // A definer's name may be any word.
    while (Peek().IsOneOf({"ALGORITHM", "DEFINER", "SQL", "AGGREGATE"})) {
      at_ += Take().Is("AGGREGATE") ? 0 : 2;
      while (Peek().text.starts_with('@') || Peek().IsOneOf({"(", ")"}))
        at_ += Take().Is("@") ? 1 : 0;
    }
    const std::optional<ObjectKind> kind = TakeKind();
    TakeThing(Verb::kCreate, kind);
    if (!kind && (!Peek().Is("(") || Peek(1).Is("LIKE") || Has({"SELECT"})))
      Refuse("a CREATE TABLE that copies another table");
    if (!kind) RequireSelfContained();
    // Its tables are looked for in the database in use.
    if (kind == ObjectKind::kView && !database_.empty() &&
        !EqualsIgnoringCase(statement_.objects[0].name.database, database_))
      Refuse("a view outside the database in use");
    if (kind == ObjectKind::kEvent) RequireFixedSchedule();
    if (kind != ObjectKind::kTrigger) return;
    if (!SkipTo("ON")) Refuse();
    SchemaObject& trigger = statement_.objects[0];
    const TableName table = TakeName(trigger.name.database);
    trigger = {kind, {table.database, trigger.name.table}, table.table};
  }

  // The rest of a CREATE or ALTER TABLE may take rows from elsewhere, or move a partition.
  void RequireSelfContained() const {
    for (size_t ahead = 0; Peek(ahead).kind != Token::Kind::kEnd; ++ahead) {
      const Token& token = Peek(ahead);
      if (token.Is("TABLE") || (token.Is("VALUES") && Peek(ahead + 1).Is("ROW")))
        Refuse("a definition that moves rows");
    }
  }

  void RequireFixedSchedule() {
    while (Peek().kind != Token::Kind::kEnd && !Peek().Is("DO")) {
      if (Take().text.starts_with('@')) Refuse("an event whose schedule has a variable");
    }
  }

  void Drop() {
    if (IsAboutAccounts()) return;
    if (Skip({"DATABASE", "SCHEMA"})) {
      TakeDatabase(Verb::kDropDatabase);
      return RequireEnd();
    }
    statement_.destroys = Skip({"INDEX"});
    if (statement_.destroys) return TakeIndexed();
    const std::optional<ObjectKind> kind = TakeKind();
    do {
      TakeThing(Verb::kDrop, kind);
    } while (Skip({","}));
    Skip({"RESTRICT", "CASCADE"});
    RequireEnd();
  }

  void Alter() {
    if (IsAboutAccounts()) return;
    if (Skip({"DATABASE", "SCHEMA"})) {
      if (!Peek().IsOneOf({"DEFAULT", "CHARACTER", "CHARSET", "COLLATE"}))
        return TakeDatabase(Verb::kAlterDatabase);
      statement_.verb = Verb::kAlterDatabase;
      statement_.database = Current();
      statement_.name_at = at_;
      return;
    }
    if (!Take().Is("TABLE")) Refuse();
    TakeThing(Verb::kAlter, std::nullopt);
    if (Peek(1).Is("KEYS") && Peek(2).kind == Token::Kind::kEnd) {
      statement_.verb = Verb::kPass;
      statement_.objects.clear();
    }
    statement_.destroys = Has({"DROP", "TRUNCATE", "DISCARD", "MODIFY", "CHANGE", "CONVERT"});
    RequireSelfContained();
    while (SkipTo("RENAME")) {
      if (!Peek().IsOneOf({"COLUMN", "INDEX", "KEY"})) Refuse("an ALTER TABLE that renames it");
    }
  }

  // Any other query is passed over, such as the banner of a hand-written file.
  void Select() {
    if (!Peek().Is("SETVAL") || !Peek(1).Is("(")) return;
    at_ += 2;
    TakeThing(Verb::kSetSequence, ObjectKind::kSequence);
    const std::string arguments = statement_.TextFrom(at_);
    if (!RE2::FullMatch(arguments, R"((\s*,\s*-?\d+){1,2}(\s*,\s*0)?\s*\)\s*)")) Refuse();
  }

  void Other(const Token& first) {
    if (first.Is("SET") && !Peek().IsOneOf({"PASSWORD", "DEFAULT", "ROLE", "STATEMENT"})) {
      statement_.verb = Verb::kSet;
    } else if (first.IsOneOf({"GRANT", "REVOKE", "SET"}) && !Peek().Is("STATEMENT")) {
      LeaveOut(std::string(kAccountStatements));
    } else if (first.IsOneOf({"CHANGE", "START", "STOP", "RESET"}) &&
               Peek().IsOneOf({"MASTER", "REPLICATION", "SLAVE", "REPLICA", "ALL"})) {
      LeaveOut("replication settings");
    } else if (first.Is("ANALYZE") && Has({"TABLE", "TABLES"})) {
      if (Has({"HISTOGRAM"})) LeaveOut("histograms");
    } else if (!first.IsOneOf({"LOCK", "UNLOCK", "COMMIT", "FLUSH", "SHOW", "DEALLOCATE"}) &&
               first.kind != Token::Kind::kEnd &&
               !(first.IsOneOf({"START", "BEGIN"}) && statement_.tokens.size() <= 3) &&
               !(first.Is("EXECUTE") && statement_.tokens.size() == 3) &&
               !(first.Is("PREPARE") && IsAboutMyRocks())) {
      Refuse();
    }
  }

  bool IsAboutMyRocks() const {
    static const RE2 kVariable("@rocksdb_|@disable_bulk_load");
    return RE2::PartialMatch(Join(statement_.tokens), kVariable);
  }

  bool IsAboutAccounts() {
    if (Peek().IsOneOf({"USER", "ROLE"})) LeaveOut(std::string(kAccountStatements));
    return statement_.verb == Verb::kLeaveOut;
  }

  void LeaveOut(std::string phrase) {
    statement_.verb = Verb::kLeaveOut;
    statement_.left_out.push_back(std::move(phrase));
  }

  std::optional<ObjectKind> TakeKind() {
    const Token& word = Take();
    const auto kind = ParseEnum<ObjectKind>(word.text);
    if (word.kind != Token::Kind::kWord || (!kind && !word.IsOneOf({"TABLE", "TABLES"})) ||
        Peek().Is("BODY")) {
      Refuse();
    }
    return kind;
  }

  void TakeIndexed() {
    if (!SkipTo("ON")) Refuse();
    TakeThing(Verb::kAlter, std::nullopt);
  }

  void TakeThing(Verb verb, std::optional<ObjectKind> kind) {
    Skip({"IF", "NOT", "EXISTS"});
    if (statement_.objects.empty()) statement_.name_at = at_;
    statement_.verb = verb;
    statement_.objects.push_back({kind, TakeName("")});
  }

  TableName TakeName(const std::string& database) {
    const std::vector<std::string> path = PathAt(statement_.tokens, at_);
    if (path.empty() || path.size() > 2 || path[0].size() > kLongestName ||
        path.back().size() > kLongestName)
      ThrowNoName();
    at_ += 2 * path.size() - 1;
    if (path.size() == 2) return {path[0], path[1]};
    return {database.empty() ? Current() : database, path[0]};
  }

  void TakeDatabase(Verb verb) {
    Skip({"IF", "NOT", "EXISTS"});
    if (!Peek().IsName() || Peek().Name().size() > kLongestName) ThrowNoName();
    statement_.verb = verb;
    statement_.database = Take().Name();
    statement_.name_at = at_;
  }

  const std::string& Current() const {
    if (!database_.empty()) return database_;
    throw Error(Reason::kInvalidSpec,
                "the file does not say which database this goes into; name it with "
                "defaultDatabase (--default-database)");
  }

  void RequireEnd() const {
    if (Peek().kind != Token::Kind::kEnd) Refuse();
  }

  // Returns the words that say what kind of statement it is.
  std::string Opening() const {
    std::vector<std::string> words;
    for (const Token& token : statement_.tokens) {
      if (token.kind != Token::Kind::kWord || words.size() == 2) break;
      words.push_back(Abbreviate(token.text, 24));
    }
    const std::string opening = fmt::to_string(fmt::join(words, " "));
    return opening.ends_with("...") ? opening : opening + " ...";
  }

  [[noreturn]] void ThrowNoName() const {
    throw Error(Reason::kDumpDamaged, "\"{}\" lacks a name of up to 256 bytes{}", Opening(),
                Peek().text.starts_with('"')
                    ? "; one in double quotes needs SET sql_mode = 'ANSI_QUOTES'"
                    : "");
  }

  [[noreturn]] void Refuse(const std::string& what = "") const {
    RequireSql(statement_.tokens[0]);
    throw Error(Reason::kUnsupportedDump, "{} is no part of a dump",
                what.empty() ? fmt::format("\"{}\"", Opening()) : what);
  }

  const std::string& database_;
  Statement statement_;
  size_t at_ = 0;
};

}  // namespace

std::string Statement::TextFrom(size_t at) const {
  return Join({tokens.begin() + static_cast<ptrdiff_t>(std::min(at, tokens.size())), tokens.end()});
}

void RequireSql(const Token& first) {
  if (OpensStatement(first)) return;
  throw Error(Reason::kUnsupportedDump,
              "this is not a statement of a MySQL dump; if the file is CSV, name its table with "
              "csv.table (--table); otherwise look for a tool's message in it, or a command of the "
              "mysql client such as exit, and remove that");
}

Statement Classify(Tokens tokens, const std::string& database) {
  return Classifier(std::move(tokens), database).Run();
}

}  // namespace headroom
