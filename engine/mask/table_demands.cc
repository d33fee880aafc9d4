#include "engine/mask/table_demands.h"

#include <algorithm>
#include <span>

#include "engine/base/text.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

using TokenSpan = std::span<const Token>;

// Returns what is between the first parenthesis from `from` on and its partner.
TokenSpan Enclosed(TokenSpan tokens, size_t from) {
  while (from < tokens.size() && !tokens[from].Is("(")) ++from;
  int depth = 0;
  for (size_t at = from; at < tokens.size(); ++at) {
    depth += tokens[at].Nesting();
    if (depth == 0) return tokens.subspan(from + 1, at - from - 1);
  }
  return {};
}

// Returns the place of the first such token that is outside all parentheses, or the size.
size_t FindOutside(TokenSpan tokens, std::string_view word) {
  int depth = 0;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (depth == 0 && tokens[at].Is(word)) return at;
    depth += tokens[at].Nesting();
  }
  return tokens.size();
}

// Every run of tokens is followed by another token.
bool IsCall(const Token& token) {
  return token.kind == Token::Kind::kWord && (&token + 1)->Is("(");
}

uint32_t NumberIn(TokenSpan tokens, size_t at) {
  return static_cast<uint32_t>(at < tokens.size() ? ParseInteger(tokens[at].text).value_or(0) : 0);
}

class DemandsReader {
 public:
  TableDemands Read(const TableParts& parts) && {
    for (const Tokens& item : parts.items) {
      if (StartsColumn(item[0])) AddColumn(item);
    }
    for (const Tokens& item : parts.items) AddDemands(item);
    AddPartitioning(parts.tail);
    const std::vector<TableDemands::UniqueKey> keys = demands_.unique_keys;
    std::erase_if(demands_.unique_keys, [&](const TableDemands::UniqueKey& key) {
      return std::ranges::any_of(keys, [&](const TableDemands::UniqueKey& other) {
        return other.size() < key.size() && std::ranges::includes(key, other);
      });
    });
    return std::move(demands_);
  }

 private:
  void AddColumn(TokenSpan item) {
    const std::string name = ToLower(item[0].Name());
    ColumnDemands& column = demands_.columns[name];
    column.type = ToLower(item[1].text);
    const TokenSpan arguments = item[2].Is("(") ? Enclosed(item, 2) : TokenSpan();
    column.length = NumberIn(arguments, 0);
    column.scale = NumberIn(arguments, 2);
    for (const Token& token : arguments) {
      if (token.kind == Token::Kind::kString) column.members.push_back(token.Value());
    }
    column.is_unsigned = FindOutside(item, "unsigned") < item.size();
    const size_t null = FindOutside(item, "NULL");
    column.nullable = null == item.size() || !item[null - 1].Is("NOT");
    if (const size_t srid = FindOutside(item, "SRID"); srid + 1 < item.size())
      column.srid = std::to_string(NumberIn(item, srid + 1));
    if (const size_t as = FindOutside(item, "AS"); as + 1 < item.size() && item[as + 1].Is("("))
      expressions_[name] = Enclosed(item, as);
  }

  // Returns the stored columns that an expression reads, also through generated ones.
  std::set<std::string> ReadBy(TokenSpan expression) const {
    std::set<std::string> names;
    for (std::vector<TokenSpan> waiting = {expression}; !waiting.empty();) {
      const TokenSpan tokens = waiting.back();
      waiting.pop_back();
      for (const Token& token : tokens) {
        const std::string name = token.IsName() && !IsCall(token) ? ToLower(token.Name()) : "";
        if (demands_.columns.contains(name) && names.insert(name).second &&
            expressions_.contains(name))
          waiting.push_back(expressions_.at(name));
      }
    }
    std::erase_if(names, [&](const std::string& name) { return expressions_.contains(name); });
    return names;
  }

  void AddCondition(std::string what, TokenSpan expression, bool refuses_null = false) {
    refuses_null =
        refuses_null || std::ranges::any_of(expression, [](const Token& token) {
          return token.IsOneOf({"NULL", "IS", "ISNULL", "IFNULL", "COALESCE", "IF", "CASE"});
        });
    demands_.conditions.push_back({std::move(what), ReadBy(expression), true, refuses_null});
  }

  // It takes any result if its functions take any value, and it is as wide as what it reads.
  void AddGenerated(const Token& name) {
    constexpr uint32_t kLongestResult = 40;
    const std::string key = ToLower(name.Name());
    const ColumnDemands& column = demands_.columns[key];
    const std::set<std::string>& sources = demands_.generated[key] = ReadBy({&name, 1});
    uint32_t width = 0;
    for (const std::string& source : sources) {
      const ColumnDemands& read = demands_.columns[source];
      if (read.type.ends_with("char")) width += std::min(read.length, kLongestResult);
      if (read.type.ends_with("text")) width += kLongestResult;
    }
    bool is_total = true;
    for (const Token& token : expressions_.at(key)) {
      if (!IsCall(token)) continue;
      const bool cuts =
          token.IsOneOf({"left", "right", "substr", "substring", "md5", "sha", "sha1", "sha2"});
      if (cuts) width = 0;
      is_total =
          is_total &&
          (cuts ||
           (column.nullable && token.IsOneOf({"json_extract", "json_unquote", "json_value"})) ||
           token.IsOneOf({"lower",      "upper",       "lcase",
                          "ucase",      "trim",        "reverse",
                          "concat",     "concat_ws",   "substring_index",
                          "length",     "char_length", "octet_length",
                          "crc32",      "year",        "month",
                          "dayofmonth", "ifnull",      "coalesce",
                          "isnull",     "if"}));
    }
    const bool is_narrow = column.type.ends_with("char") && column.length < width;
    demands_.conditions.push_back(
        {"the generated column " + name.Name(), sources, !is_total || is_narrow, !column.nullable});
  }

  void AddDemands(TokenSpan item) {
    const bool is_column = StartsColumn(item[0]);
    if (const size_t check = FindOutside(item, "CHECK"); check < item.size()) {
      const TokenSpan test = Enclosed(item, check);
      if (test.size() == 4 && test[0].Is("json_valid") && test[2].IsName()) {
        demands_.columns[ToLower(test[2].Name())].type = "json";
      } else {
        AddCondition("a CHECK", test);
      }
    }
    if (is_column) {
      const std::string name = ToLower(item[0].Name());
      if (expressions_.contains(name)) AddGenerated(item[0]);
    } else if (item[0].Is("PERIOD")) {
      AddCondition("a period", Enclosed(item, 0));
    } else if (item[0].IsOneOf({"PRIMARY", "UNIQUE"})) {
      AddUniqueKey(Enclosed(item, 0));
    } else if (const size_t key = FindOutside(item, "FOREIGN"); key < item.size()) {
      for (const Token& token : Enclosed(item, key)) {
        if (token.IsName() && expressions_.contains(ToLower(token.Name())))
          AddCondition("a foreign key on a generated column", {&token, 1});
      }
    }
  }

  void AddUniqueKey(TokenSpan parts) {
    TableDemands::UniqueKey key;
    while (!parts.empty()) {
      const TokenSpan part = parts.first(FindOutside(parts, ","));
      parts = parts.subspan(std::min(parts.size(), part.size() + 1));
      if (part.empty()) continue;
      const auto generated = expressions_.find(part[0].IsName() ? ToLower(part[0].Name()) : "");
      const uint32_t prefix = part[0].IsName() ? NumberIn(part, 2) : 0;
      for (const std::string& name : ReadBy(part[0].IsName() ? part.first(1) : part))
        key[name] = prefix;
      if (part[0].IsName() && generated == expressions_.end()) continue;
      // No two results of a mask differ only in case or in the spaces around them.
      const TokenSpan expression = part[0].IsName() ? generated->second : part;
      if (std::ranges::any_of(expression, [&](const Token& token) {
            return token.kind == Token::Kind::kQuotedName
                       ? expressions_.contains(ToLower(token.Name()))
                       : !token.IsOneOf({"(", ")", "lower", "upper", "lcase", "ucase", "trim"});
          }))
        AddCondition("a unique key on an expression", expression);
    }
    demands_.unique_keys.push_back(std::move(key));
  }

  // Partitions by hash or by key take any value.
  void AddPartitioning(TokenSpan options) {
    for (size_t at = 0; at + 2 < options.size(); ++at) {
      if (options[at].Is("PARTITION") && options[at + 1].Is("BY") &&
          options[at + 2].IsOneOf({"RANGE", "LIST"}))
        AddCondition("the partitioning", Enclosed(options, at), options[at + 2].Is("LIST"));
    }
  }

  TableDemands demands_;
  std::map<std::string, TokenSpan> expressions_;  // Those of the generated columns.
};

}  // namespace

TableDemands ReadTableDemands(const std::string& create_table, const std::string& database) {
  Tokens tokens = Tokenize(create_table);
  std::vector<ForeignKey> foreign_keys = FindForeignKeys(tokens, database);
  TableDemands demands = DemandsReader().Read(SplitTable(std::move(tokens)));
  demands.foreign_keys = std::move(foreign_keys);
  return demands;
}

}  // namespace headroom
