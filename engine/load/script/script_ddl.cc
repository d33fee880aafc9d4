#include "engine/load/script/script_ddl.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/load/loader/checked_send.h"
#include "engine/load/script/script_checkpoint.h"
#include "engine/load/target/table_setup.h"
#include "engine/sql/catalog/shown_columns.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

// Returns "" for a column that is not there, as after IF NOT EXISTS. The names are SQL.
std::string CharsetOf(Connection& connection, const std::string& table,
                      const std::string& column) try {
  return connection
      .FirstRow(fmt::format("SELECT CAST(CHARSET(MIN({})) AS BINARY) FROM {} WHERE FALSE LIMIT 1",
                            column, table))
      .at(0);
} catch (const SqlError& error) {
  if (error.reason() != Reason::kSqlFailed) throw;
  return "";
}

// Strings in a row are one string to the server. The last shows that it converted them to the end.
bool Holds(Connection& connection, const std::string& charset, const std::string& strings) try {
  const auto stored = connection.FirstRow(
      fmt::format("SELECT CAST(CONVERT(CONVERT({} 'x' USING {}) USING utf8mb4) AS BINARY) LIMIT 1",
                  strings, charset));
  const std::string& text = stored.at(0);
  return charset == "binary" || (text.ends_with('x') && IsUtf8(text) &&
                                 std::ranges::count(text, '?') <= std::ranges::count(strings, '?'));
} catch (const SqlError& error) {
  if (error.reason() != Reason::kSqlFailed) throw;
  return !LosesCharacters(error.code(), error.what());
}

}  // namespace

int64_t HashDefinition(Connection& connection, const SchemaObject& object) {
  std::string definition;
  try {
    const auto row =
        connection.FirstRow(fmt::format("SHOW CREATE {} {}", object.Noun(), object.name.Quoted()));
    definition = fmt::format("{}", fmt::join(row, " "));
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return 0;
  }
  RE2::GlobalReplace(&definition, R"( AUTO_INCREMENT=\d+)", "");  // A restart may move it.
  return SlotHash(definition);
}

bool CouldBeOurs(Connection& catalog, const ScriptEntry& table, const std::string& create) {
  const std::vector<ShownColumn> found = ShowColumns(catalog, table.load_name);
  return IsEmpty(catalog, table) &&
         std::ranges::all_of(ColumnsIn(Tokenize(create, "ANSI_QUOTES")), [&](const auto& name) {
           return std::ranges::count(found, name, &ShownColumn::name) > 0;
         });
}

// A lax mode cuts values to fit, with only a warning. That counts for the file's own tables alone,
// and even there a strict try comes first, which stops before any text is lost.
void ExecuteAlter(ScriptSession& session, const Script& script, ScriptEntry& table,
                  const std::string& sql) {
  Connection& connection = session.connection();
  const Settings& settings = script.settings();
  SessionVariables strict = settings.values();
  strict[kSqlMode] += strict[kSqlMode].empty() ? "STRICT_ALL_TABLES" : ",STRICT_ALL_TABLES";
  session.Adopt(strict);
  try {
    connection.Execute(sql);
  } catch (const SqlError& error) {
    if (table.ownership != Ownership::kCreated || !settings.IsLax() ||
        error.reason() != Reason::kSqlFailed || error.is_transient() ||
        error.code() == kSqlDuplicateKey || LosesCharacters(error.code(), error.what()))
      throw;
    session.Adopt(settings.values());
    connection.Execute(sql);
    const RowsToSend rows{.file = script.name(),
                          .table = table.load_name,
                          .line_of = [&](int64_t) { return script.line(); },
                          .leniency = Leniency::kWarnings};
    table.adjusted_values += SendChecked(connection, rows, [] { return Sent(); });
  }
  if (const auto loss = FindLostMember(connection, sql, settings.sql_mode()))
    throw script.WithFileAndLine(*loss);
}

std::optional<Error> FindLostMember(Connection& connection, std::string_view ddl,
                                    std::string_view sql_mode) {
  constexpr size_t kMostTokens = 16'384;  // A statement that runs as written may have millions.
  if (IsAscii(ddl)) return std::nullopt;
  const WrittenMembers written = MembersIn(Tokenize(ddl, sql_mode, kMostTokens));
  for (const auto& [column, members] : written.by_column) {
    const std::string charset = CharsetOf(connection, written.table, column);
    if (charset.empty() || Holds(connection, charset, fmt::format("{}", fmt::join(members, " "))))
      continue;
    return Error(Reason::kRowRejected,
                 "text would be lost: in {}, the column {} has a member that {} cannot hold, or "
                 "else the file's SET NAMES; give both a character set that holds it",
                 written.table, IsUtf8(column) ? column : QuoteBytes(column), charset);
  }
  return std::nullopt;
}

}  // namespace headroom
