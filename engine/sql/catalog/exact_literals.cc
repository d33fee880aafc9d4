#include "engine/sql/catalog/exact_literals.h"

#include <algorithm>
#include <map>

#include "engine/sql/catalog/shown_columns.h"

namespace headroom {
namespace {

constexpr const char* kScratchTable = "_headroom_members";

class LiteralReader {
 public:
  LiteralReader(Connection& connection, const Traits& traits, Table& table,
                const ShownColumn& column)
      : connection_(connection), traits_(traits), table_(table), column_(column) {
    const std::vector<std::string> members = MembersOf(column.type);
    for (size_t i = 0; i < members.size(); ++i) {
      if (Contains(members[i], "?"))
        unknown_[std::to_string(column.type.starts_with("set") ? uint64_t{1} << i : i + 1)] =
            static_cast<int>(i) + 1;
    }
  }

  // A join gives the default of a table that has no row. MySQL prints it in hexadecimal anyway.
  void ReadDefault() {
    if (!column_.has_default || column_.generated || !traits_.members_in_queries) return;
    TryQuery(fmt::format("SELECT 0, {} FROM (SELECT 1) one LEFT JOIN ({}) t ON FALSE",
                         Bytes("DEFAULT(t.v)"), NoRow()),
             [&](const Row& row) { Add(0, row); });
  }

  // Only a column of the same type can turn a number into its member.
  bool ReadMembers() {
    if (unknown_.empty()) return true;
    if (traits_.members_in_queries) {
      TakeMembers(fmt::format(
          "WITH RECURSIVE c(n, v) AS (SELECT CAST(0 AS DECIMAL(20)), t.v FROM (SELECT 1) one LEFT "
          "JOIN ({}) t ON FALSE UNION ALL SELECT w.n, w.n FROM c, (SELECT {} n) w WHERE c.n = 0) "
          "SELECT n, {} FROM c",
          NoRow(), Numbers(" n UNION ALL SELECT "), Bytes("v")));
    } else {
      ReadFromTemporaryTable();
    }
    if (unknown_.empty()) return true;
    const std::string name = QuoteName(column_.name);
    TakeMembers(
        fmt::format("SELECT DISTINCT CAST({0} AS UNSIGNED), {1} FROM {2} WHERE "
                    "CAST({0} AS UNSIGNED) IN ({3}) LIMIT {4}",
                    name, Bytes(name), table_.name.Quoted(), Numbers(", "), unknown_.size()));
    return unknown_.empty();
  }

 private:
  bool IsBinary() const { return column_.collation == "binary"; }

  std::string Bytes(const std::string& value) const {
    return fmt::format("CONVERT({} USING {})", value, IsBinary() ? "binary" : "utf8mb4");
  }

  std::string NoRow() const {
    return fmt::format("SELECT {} v FROM {} LIMIT 0", QuoteName(column_.name),
                       table_.name.Quoted());
  }

  std::string Numbers(std::string_view separator) const {
    std::vector<std::string_view> numbers;
    numbers.reserve(unknown_.size());
    for (const auto& [number, member] : unknown_) numbers.emplace_back(number);
    return fmt::to_string(fmt::join(numbers, separator));
  }

  void ReadFromTemporaryTable() {
    const std::string scratch = TableName{table_.name.database, kScratchTable}.Quoted();
    const auto no_rows = [](const Row&) {};
    if (!TryQuery(
            fmt::format("CREATE TEMPORARY TABLE {} (k SERIAL PRIMARY KEY) {}", scratch, NoRow()),
            no_rows))
      return;
    connection_.Execute(fmt::format("INSERT INTO {} (v) VALUES ({})", scratch, Numbers("), (")));
    TakeMembers(fmt::format("SELECT CAST(v AS UNSIGNED), {} FROM {}", Bytes("v"), scratch));
    connection_.Execute("DROP TEMPORARY TABLE " + scratch);
  }

  void TakeMembers(const std::string& query) {
    TryQuery(query, [&](const Row& row) {
      if (const auto member = unknown_.extract(std::string(row[0]))) Add(member.mapped(), row);
    });
  }

  void Add(int member, const Row& row) {
    if (IsAscii(row[1])) return;
    table_.exact_literals.push_back(
        {column_.name, member, IsBinary() ? QuoteBytes(row[1]) : QuoteString(row[1])});
  }

  // The account may lack the right, and an old server the syntax.
  bool TryQuery(const std::string& query, const std::function<void(const Row&)>& on_row) {
    try {
      connection_.Query(query, on_row);
      return true;
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kAccessDenied && error.reason() != Reason::kSqlFailed) throw;
      return false;
    }
  }

  Connection& connection_;
  const Traits& traits_;
  Table& table_;
  const ShownColumn& column_;
  std::map<std::string, int> unknown_;  // It maps a member's stored number to its place.
};

}  // namespace

std::vector<std::string> ReadExactLiterals(Connection& connection, const Traits& traits,
                                           Table& table) {
  std::vector<std::string> unread;
  for (const ShownColumn& column : ShowColumns(connection, table.name)) {
    if (std::ranges::count(table.doubtful_columns, column.name) == 0) continue;
    LiteralReader reader(connection, traits, table, column);
    reader.ReadDefault();
    if (!reader.ReadMembers()) unread.push_back(column.name);
  }
  return unread;
}

std::string WithExactLiterals(std::string create, const std::vector<ExactLiteral>& literals) {
  if (literals.empty()) return create;
  Tokens tokens = Tokenize(create);
  std::string column;
  int depth = 0;
  int member = 0;  // It is 0 outside a list of members.
  for (size_t at = 1; at < tokens.size(); ++at) {
    const Token& before = tokens[at - 1];
    Token& token = tokens[at];
    depth += before.Nesting();
    if (depth == 1 && before.IsOneOf({"(", ","})) column = token.Name();
    if (depth == 1) member = 0;
    if (depth == 2 && (member > 0 ? before.Is(",") : tokens[at - 2].IsOneOf({"enum", "set"})))
      ++member;
    if (token.kind != Token::Kind::kString || !Contains(token.text, "?") ||
        (member == 0 && (depth != 1 || !before.Is("DEFAULT"))))
      continue;
    for (const ExactLiteral& literal : literals) {
      if (literal.column == column && literal.member == member) token.text = literal.text;
    }
  }
  return Join(tokens);
}

}  // namespace headroom
