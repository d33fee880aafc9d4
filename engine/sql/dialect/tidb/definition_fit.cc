#include "engine/sql/dialect/tidb/definition_fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/text.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom::tidb {
namespace {

// Returns the value after `COLLATE`, `CHARSET=` and the like, or null.
Token* ValueAfter(Tokens& tokens, size_t keyword) {
  size_t value = keyword + 1;
  if (value < tokens.size() && tokens[value].Is("=")) ++value;
  return value < tokens.size() && tokens[value].kind == Token::Kind::kWord ? &tokens[value]
                                                                           : nullptr;
}

class Fitter {
 public:
  explicit Fitter(const KnowsCollation& knows) : knows_(knows) {}

  FittedDefinition Table(std::string_view create, bool keeps_checks) && {
    TableParts parts = SplitTable(Tokenize(create));
    std::vector<std::string> kept;
    std::vector<std::string> tried;
    for (Tokens& item : parts.items) {
      if (item.size() < 2 ||
          !(StartsColumn(item[0]) ? FitColumn(item) : KeepsOther(item, keeps_checks)))
        continue;
      kept.push_back(Join(item));
      if (!item[0].Is("CONSTRAINT")) tried.push_back(kept.back());
    }
    FitCollations(parts.tail);
    TurnTtlOff(parts.tail);
    // The server accepts these, and makes none.
    if (std::ranges::any_of(parts.tail,
                            [](const Token& token) { return token.Is("SUBPARTITION"); })) {
      fitted_.losses.emplace_back("the subpartitions");
    }
    if (Erase(parts.tail, {"WITH", "SYSTEM", "VERSIONING"}))
      fitted_.losses.emplace_back("system versioning");
    fitted_.create =
        fmt::format("{} ({}{}", Join(parts.head), fmt::join(kept, ","), Join(parts.tail));
    fitted_.trial = fmt::format("({}) CHARSET={}", fmt::join(tried, ","), table_charset_);
    return std::move(fitted_);
  }

  FittedDefinition Database(std::string_view create) && {
    Tokens tokens = Tokenize(create);
    FitCollations(tokens);
    fitted_.create = Join(tokens);
    return std::move(fitted_);
  }

 private:
  bool FitColumn(Tokens& item) {
    static const std::map<std::string, std::string> kAsText = {
        {"uuid", "char(36)"}, {"inet4", "varchar(15)"}, {"inet6", "varchar(39)"}};
    const std::string name = item[0].Name();
    const std::string type = ToLower(item[1].text);
    if (IsGeometryType(type)) return Drop(name, "the spatial column " + name);
    if (UsesDroppedColumn(item)) return Drop(name, "the generated column " + name);
    const std::string charset = FitCollations(item);
    if (!charset.empty() && !knows_(charset, ""))
      return Drop(name, fmt::format("the {} column {}", charset, name));
    if (const auto text = kAsText.find(type); text != kAsText.end()) {
      item[1].text = text->second;
      Change(fmt::format("{} becomes {}", type, text->second));
    }
    if (Erase(item, {"INVISIBLE"})) Change("invisible columns become visible");
    return true;
  }

  // The server would begin to delete the restored rows that have expired.
  void TurnTtlOff(Tokens& options) {
    const auto find = [&](std::string_view word) {
      return std::ranges::find_if(options, [&](const Token& token) { return token.Is(word); });
    };
    const auto ttl = find("TTL");
    const auto enable = find("TTL_ENABLE");
    if (ttl == options.end()) return;
    if (enable == options.end()) {
      ttl->text = "TTL_ENABLE='OFF' TTL";
    } else {
      const auto value =
          std::ranges::find(enable, options.end(), Token::Kind::kString, &Token::kind);
      if (value == options.end() || !EqualsIgnoringCase(value->Value(), "ON")) return;
      value->text = "'OFF'";
    }
    Change("a table's TTL is restored turned off; ALTER TABLE ... TTL_ENABLE = 'ON' turns it on");
  }

  bool KeepsOther(const Tokens& item, bool keeps_checks) {
    const bool is_lost_check = !keeps_checks && item.size() > 2 && item[2].Is("CHECK");
    if (!is_lost_check && !item[0].Is("SPATIAL") && !item[0].Is("FULLTEXT") &&
        !item[0].Is("PERIOD") && !UsesDroppedColumn(item)) {
      return true;
    }
    fitted_.losses.push_back(Abbreviate(Trim(Join(item)), 80));
    return false;
  }

  // Returns the character set that the tokens name, if any.
  std::string FitCollations(Tokens& tokens) {
    std::string charset;
    for (size_t i = 0; i < tokens.size(); ++i) {
      const bool names_charset = tokens[i].Is("CHARSET") ||
                                 (i > 0 && tokens[i - 1].Is("CHARACTER") && tokens[i].Is("SET"));
      Token* value = names_charset || tokens[i].Is("COLLATE") ? ValueAfter(tokens, i) : nullptr;
      if (value == nullptr) continue;
      if (value->text.starts_with("utf8mb3")) value->text.erase(4, 3);
      if (value->text.starts_with("latin1") && !knows_("latin1", "")) {
        Change("latin1 becomes utf8mb4");
        value->text = names_charset                  ? "utf8mb4"
                      : value->text.ends_with("_ci") ? "utf8mb4_general_ci"
                                                     : "utf8mb4_bin";
      }
      charset = value->text.substr(0, value->text.find('_'));
      if (tokens[i].Is("CHARSET") && tokens[0].Is(")")) table_charset_ = charset;
      if (!names_charset) value->text = NearestCollation(charset, value->text);
    }
    return charset;
  }

  std::string NearestCollation(const std::string& charset, const std::string& collation) {
    if (knows_(charset, collation) || !knows_(charset, "")) return collation;
    std::string nearest = charset + "_general_ci";
    if (!collation.ends_with("_ci") || !knows_(charset, nearest)) nearest = charset + "_bin";
    Change(fmt::format("the collation {} becomes {}", collation, nearest));
    return nearest;
  }

  bool UsesDroppedColumn(const Tokens& item) const {
    const auto list = std::ranges::find_if(item, [](const Token& token) { return token.Is("("); });
    return std::any_of(list, item.end(), [&](const Token& token) {
      return token.IsName() && std::ranges::count(fitted_.dropped_columns, token.Name()) > 0;
    });
  }

  // Leaves their spaces, which may open or close a comment.
  static bool Erase(Tokens& tokens, std::initializer_list<std::string_view> words) {
    const auto found =
        std::search(tokens.begin(), tokens.end(), words.begin(), words.end(),
                    [](const Token& token, std::string_view word) { return token.Is(word); });
    if (found == tokens.end()) return false;
    std::for_each_n(found, words.size(), [](Token& token) { token.text.clear(); });
    return true;
  }

  bool Drop(const std::string& column, std::string loss) {
    fitted_.dropped_columns.push_back(column);
    fitted_.losses.push_back(std::move(loss));
    return false;
  }

  void Change(const std::string& change) {
    if (std::ranges::count(fitted_.changes, change) == 0) fitted_.changes.push_back(change);
  }

  const KnowsCollation& knows_;
  FittedDefinition fitted_;
  std::string table_charset_ = "utf8mb4";
};

}  // namespace

FittedDefinition FitTable(std::string_view create, const KnowsCollation& knows, bool keeps_checks) {
  return Fitter(knows).Table(create, keeps_checks);
}

FittedDefinition FitDatabase(std::string_view create, const KnowsCollation& knows) {
  return Fitter(knows).Database(create);
}

}  // namespace headroom::tidb
