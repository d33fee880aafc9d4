#include "engine/load/plan/definitions/table_statement.h"

#include <algorithm>
#include <limits>

#include "engine/load/plan/definitions/derived_names.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

// Returns the value of a table option, or "".
std::string OptionOf(const Tokens& options, std::initializer_list<std::string_view> names) {
  for (size_t at = 0; at + 2 < options.size() && !options[at].Is("PARTITION"); ++at) {
    if (options[at].IsOneOf(names)) return options[at + (options[at + 1].Is("=") ? 2 : 1)].Value();
  }
  return "";
}

// The marks of versioned comments stay, so a server skips in the trial what it would in the table.
std::string WithoutConstraintName(Tokens item) {
  if (item[0].Is("CONSTRAINT") && item.size() > 2 && item[2].Is("CHECK"))
    item[0].text = item[1].text = "";
  return Join(item);
}

// The server counts on from the highest of the names that look like its own.
std::string NextKeyName(const TableRecord& record) {
  const std::string& table = record.destination.name.table;
  const auto name_at = [&](int64_t number) {
    return Suffixed(table, fmt::format("_ibfk_{}", number));
  };
  int64_t highest = 0;
  for (const ForeignKey& key : record.foreign_keys) {
    const int64_t number = ParseInteger(key.name.substr(key.name.rfind('_') + 1)).value_or(0);
    if (key.name == name_at(number) && number < std::numeric_limits<int32_t>::max())
      highest = std::max(highest, number);
  }
  return name_at(highest + 1);
}

}  // namespace

void TableStatement::AddTo(TableRecord& record) const {
  for (ForeignKey key : foreign_keys) {
    if (key.name.empty()) key.name = NextKeyName(record);
    if (std::ranges::count(record.foreign_keys, key.name, &ForeignKey::name) == 0)
      record.foreign_keys.push_back(std::move(key));
  }
  record.key_columns.insert(key_columns.begin(), key_columns.end());
  for (const CheckConstraint& check : checks) {
    if (std::ranges::count(record.checks, check.name, &CheckConstraint::name) == 0)
      record.checks.push_back(check);
  }
}

TableStatement PlaceTable(Tokens tokens, size_t name_at, const TableName& source,
                          const TableRecord& record, const Renamer& renamer,
                          const ImportOptions& options) {
  TableStatement statement;
  const TableName& name = record.destination.name;
  const auto reaches_outside = [&](const ForeignKey& key) {
    if (name == source || !renamer.LeavesOutside(key.parent)) return false;
    statement.outside.push_back(
        {kOmittedPart, name.Display(),
         fmt::format("the foreign key {} to {}", key.name, key.parent.Display())});
    return options.outside_references == OutsideReferences::kSkip;
  };
  FindForeignKeys(tokens, source.database, reaches_outside);
  // Beside its original, a table can share no constraint's name with it.
  if (name.table != source.table && name.database == renamer.Database(source.database)) {
    RenameConstraints(
        tokens, [&](const std::string& old) { return NameOnCopy(old, source.table, name.table); });
  }
  statement.checks = FindChecks(tokens);
  // A definition without a key may get its keys from a later ALTER.
  if (tokens[0].Is("CREATE") && ForLoadedTable(options.if_exists) == IfExists::kReplace)
    statement.key_columns = KeyColumnsOf(tokens, /*all=*/!HasWord(tokens, {"KEY"}));
  const size_t after_name = name_at + 2 * PathAt(tokens, name_at).size() - 1;
  statement.foreign_keys = FindForeignKeys(tokens, source.database,
                                           [&](const ForeignKey&) { return record.IsSwapped(); });
  for (ForeignKey& key : statement.foreign_keys) key.parent = renamer.Table(key.parent);
  if (record.IsSwapped() && HasWord(tokens, {"REFERENCES"})) {
    throw Error(Reason::kUnsupportedSchema,
                "a column of {} has a REFERENCES of its own, which a swap cannot carry over; write "
                "it as a FOREIGN KEY, or use ifExists Replace",
                source.Display());
  }
  RenameConstraints(tokens, [&](const std::string& own) {
    return record.shadow_checks.contains(own) ? record.shadow_checks.at(own) : own;
  });
  // An ALTER TABLE may have lost all its changes. A DROP INDEX ends in the table's name.
  const bool does_something =
      !tokens[0].Is("ALTER") ||
      std::any_of(tokens.begin() + static_cast<ptrdiff_t>(after_name), tokens.end(),
                  [](const Token& token) { return !token.text.empty(); });
  renamer.RewriteTable(tokens, name_at, source, record.load_name);
  if (does_something) statement.sql = Join(tokens);
  return statement;
}

TableStatement PlaceCreateTable(std::string_view create, const TableName& source,
                                const TableRecord& record, const Renamer& renamer,
                                const ImportOptions& options) {
  Tokens tokens = Tokenize(create);
  const size_t name_at = FindCreatedName(tokens, "TABLE");
  return PlaceTable(std::move(tokens), name_at, source, record, renamer, options);
}

std::string AsTemporary(std::string_view create) {
  const TableParts parts = SplitTable(Tokenize(create));
  std::vector<std::string> items;
  for (const Tokens& item : parts.items) {
    // Without its period, a table could not have the keys or the columns that depend on one.
    if (HasWord(item, {"VERSIONING", "OVERLAPS"}) || item[0].IsOneOf({"PERIOD", "LIKE"})) return "";
    if (!HasWord(item, {"FOREIGN", "FULLTEXT"})) items.push_back(WithoutConstraintName(item));
  }
  if (items.empty()) return "";
  std::string trial = fmt::format("({})", fmt::join(items, ","));
  const auto keep = [&](std::string_view option, const std::string& value) {
    if (!value.empty() && !EqualsIgnoringCase(value, "COMPRESSED"))
      trial += fmt::format(" {}={}", option, value);
  };
  keep("ENGINE", OptionOf(parts.tail, {"ENGINE"}));
  keep("CHARSET", OptionOf(parts.tail, {"CHARSET", "SET"}));
  keep("COLLATE", OptionOf(parts.tail, {"COLLATE"}));
  keep("ROW_FORMAT", OptionOf(parts.tail, {"ROW_FORMAT"}));
  return trial;
}

std::string NextIdOf(std::string_view create) {
  return OptionOf(SplitTable(Tokenize(create)).tail, {"AUTO_INCREMENT"});
}

bool DefinesKey(std::string_view create, bool unique_suffices) {
  const TableParts parts = SplitTable(Tokenize(create));
  std::set<std::string> nullable;
  for (const Tokens& item : parts.items) {
    if (HasWord(item, {"PRIMARY"})) return true;
    if (item.size() > 1 && StartsColumn(item[0]) && !Contains(ToLower(Join(item)), "not null"))
      nullable.insert(item[0].Name());
  }
  return unique_suffices && std::ranges::any_of(parts.items, [&](const Tokens& item) {
           const auto columns =
               StartsColumn(item[0]) ? item.begin() : std::ranges::find(item, "(", &Token::text);
           return HasWord(item, {"UNIQUE"}) &&
                  std::none_of(columns, item.end(),
                               [&](const Token& token) { return nullable.contains(token.Name()); });
         });
}

bool TakesRowsInAnyOrder(const Tokens& statement) {
  for (size_t at = 0; at + 2 < statement.size(); ++at) {
    const Token& value = statement[at + (statement[at + 1].Is("=") ? 2 : 1)];
    if (statement[at].Is("ENGINE") && !EqualsIgnoringCase(value.Value(), "InnoDB")) return false;
  }
  return !HasWord(statement, {"FULLTEXT", "NEXTVAL", "NEXT", "VERSIONING", "TEMPORARY"});
}

std::string EngineOf(std::string_view create) {
  return OptionOf(SplitTable(Tokenize(create)).tail, {"ENGINE"});
}

}  // namespace headroom
