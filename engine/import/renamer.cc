#include "engine/import/renamer.h"

#include <algorithm>

#include "engine/base/error.h"

namespace headroom {
namespace {

// A database's name, or a database's and a table's.
std::vector<std::string> SplitName(const std::string& whole) {
  std::vector<std::string> parts;
  for (std::string_view text = whole;; text.remove_prefix(1)) {
    if (text.starts_with('`')) {
      parts.push_back(TakeQuotedName(text));
    } else {
      text.remove_prefix(parts.emplace_back(text.substr(0, text.find('.'))).size());
    }
    if (parts.back().empty() || parts.size() > 2 || (!text.empty() && text[0] != '.')) {
      throw Error(Reason::kInvalidSpec,
                  "cannot rename \"{}\": write database or database.table, and put a name with a "
                  "dot in backticks",
                  Abbreviate(whole, 200));
    }
    if (text.empty()) return parts;
  }
}

std::string_view AfterPrefix(std::string_view create, std::string_view prefix) {
  if (!create.starts_with(std::string(prefix) + '`')) {
    throw Error(Reason::kDumpDamaged, "a schema file holds \"{}\" where {}was expected",
                Abbreviate(create, 60), prefix);
  }
  return create.substr(prefix.size());
}

// The length of the quoted name or string at the start of `text`, or else 1.
size_t TokenLength(std::string_view text) {
  const char quote = text[0];
  if (quote != '`' && quote != '\'') return 1;
  size_t end = 1;
  while (end < text.size() && text[end] != quote) end += quote == '\'' && text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

}  // namespace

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

std::string Renamer::RewriteCreateTable(std::string_view create, const TableName& source) const {
  constexpr std::string_view kReferences = " REFERENCES `";
  std::string_view rest = AfterPrefix(create, "CREATE TABLE ");
  TakeQuotedName(rest);
  std::string rewritten = "CREATE TABLE " + Table(source).Quoted();
  while (!rest.empty()) {
    if (!rest.starts_with(kReferences)) {
      const size_t length = TokenLength(rest);
      rewritten += rest.substr(0, length);
      rest.remove_prefix(length);
      continue;
    }
    rest.remove_prefix(kReferences.size() - 1);
    TableName parent{source.database, TakeQuotedName(rest)};
    if (rest.starts_with(".`")) {
      rest.remove_prefix(1);
      parent = {parent.table, TakeQuotedName(rest)};
    }
    rewritten += " REFERENCES " + Table(parent).Quoted();
  }
  return rewritten;
}

std::string RewriteCreateDatabase(std::string_view create, const std::string& name) {
  std::string_view rest = AfterPrefix(create, "CREATE DATABASE ");
  TakeQuotedName(rest);
  return fmt::format("CREATE DATABASE IF NOT EXISTS {}{}", QuoteName(name), rest);
}

RenameRule ParseRenameFlag(std::string_view text) {
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '`') quoted = !quoted;
    if (text[i] == '=' && !quoted)
      return {std::string(text.substr(0, i)), std::string(text.substr(i + 1))};
  }
  throw Error(Reason::kInvalidSpec, "--rename takes OLD=NEW, not \"{}\"", Abbreviate(text, 200));
}

}  // namespace headroom
