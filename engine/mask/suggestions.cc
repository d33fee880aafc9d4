#include "engine/mask/suggestions.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/mask/mask_fit.h"
#include "engine/mask/mask_rules.h"

namespace headroom {
namespace {

// Returns the name in lower case, with an underscore on both sides of each word.
std::string WordsOf(std::string name) {
  static const RE2 kHump("([a-z])([A-Z])");
  static const RE2 kOther("[^A-Za-z]+");
  RE2::GlobalReplace(&name, kHump, "\\1_\\2");
  RE2::GlobalReplace(&name, kOther, "_");
  return "_" + ToLower(name) + "_";
}

// Returns the masks that suit a column of that name, the best first, or none if it is not personal.
std::vector<MaskKind> CandidatesFor(const std::string& name) {
  using enum MaskKind;
  static const RE2 kEmails("e_?mail|_mail_");
  static const RE2 kSecrets(
      "passw|secret|token|api_?key|user_?name|_(pwd|pass|salt|hash|login|nick|nickname|handle)_");
  static const RE2 kDates("birth|_(dob|born)_");
  static const RE2 kNumbers(
      "phone|mobile|passport|post_?code|postal|zip|licen[cs]e|national|(account|card)_?n|"
      "social_?sec|credit_?card|_(cc|cell|pin)_|"
      "_(tel|fax|ssn|iban|bic|vat|tax_id|card|cvv|ip|salary|income|lat|latitude|lng|lon|longitude)"
      "_");
  static const RE2 kNames("name_|addr|street|_(city|town|district|company|employer|contact)_");
  const std::string words = WordsOf(name);
  if (RE2::PartialMatch(words, kEmails)) return {kEmail, kHash, kDigits};
  if (RE2::PartialMatch(words, kSecrets)) return {kHash, kDigits};
  if (RE2::PartialMatch(words, kDates)) return {kDateShift, kDigits};
  if (RE2::PartialMatch(words, kNumbers)) return {kDigits, kHash};
  if (RE2::PartialMatch(words, kNames)) return {kName, kHash, kDigits};
  return {};
}

MaskKind Suggest(const Column& column, const TableDemands& table) {
  constexpr uint32_t kLongestCode = 64;
  static const RE2 kOfficial("national|tax|passport|licen");
  static const RE2 kProse("note|comment|remark|descri|message|reason|subject|bio");
  const std::string name = ToLower(column.name);
  const auto found = table.columns.find(name);
  if (found == table.columns.end()) return MaskKind::kRefuse;
  const ColumnDemands& demands = found->second;
  const bool is_string =
      column.kind == ValueKind::kText || (column.kind == ValueKind::kBinary && !column.bits);
  std::vector<MaskKind> candidates = CandidatesFor(column.name);
  // These are such as address_id, email_verified and password_changed_at.
  if ((column.integer && ((name.ends_with("id") && !RE2::PartialMatch(name, kOfficial)) ||
                          demands.type == "tinyint")) ||
      column.bits ||
      (column.kind == ValueKind::kTemporal &&
       std::ranges::count(candidates, MaskKind::kDateShift) == 0))
    return MaskKind::kKeep;
  const bool is_unique =
      std::ranges::any_of(table.unique_keys, [&](const auto& key) { return key.contains(name); });
  for (const MaskKind kind : candidates) {
    if (WhyUnfit({.kind = kind}, column, demands).empty() &&
        (!is_unique || WhyNotUnique(kind, column, CapacityOf(column, demands), false).empty()))
      return kind;
  }
  const bool is_free =
      column.large || (is_string && demands.members.empty() &&
                       (demands.length > kLongestCode || RE2::PartialMatch(name, kProse)));
  return is_free || !candidates.empty() || demands.type.starts_with("inet") ? MaskKind::kRefuse
                                                                            : MaskKind::kKeep;
}

}  // namespace

std::vector<MaskRule> SuggestRules(std::span<const Table> tables,
                                   std::span<const TableDemands> demands,
                                   std::span<const Link> links,
                                   const std::vector<MaskRule>& existing) {
  struct Choice {
    MaskKind kind;
    bool is_new;
  };
  MaskRules rules(existing);
  std::vector<std::map<std::string, Choice>> choices(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    const std::vector<const MaskRule*> found = rules.For(tables[i]);
    for (size_t place = 0; place < found.size(); ++place) {
      const Column& column = tables[i].columns[place];
      const bool is_new = found[place] == nullptr;
      choices[i][ToLower(column.name)] = {is_new ? Suggest(column, demands[i]) : found[place]->kind,
                                          is_new};
    }
  }
  // A child follows its parent, through as many levels as there can be.
  bool changed = true;
  for (size_t round = 0; round <= links.size() && std::exchange(changed, false); ++round) {
    for (const Link& link : links) {
      for (size_t i = 0; i < link.columns.size(); ++i) {
        Choice& child = choices[link.child][ToLower(link.columns[i])];
        // A generated parent has no rule, and may be made of anything.
        const auto parent = choices[link.parent].find(ToLower(link.parent_columns.at(i)));
        const MaskKind kind =
            parent == choices[link.parent].end() ? MaskKind::kRefuse : parent->second.kind;
        const MaskKind wanted = kind == MaskKind::kConstant ? MaskKind::kRefuse : kind;
        if (child.is_new && std::exchange(child.kind, wanted) != wanted) changed = true;
      }
    }
  }
  std::vector<MaskRule> suggested;
  for (size_t i = 0; i < tables.size(); ++i) {
    std::map<MaskKind, std::vector<std::string>> by_kind;
    for (const Column& column : tables[i].columns) {
      const auto [kind, is_new] = choices[i][ToLower(column.name)];
      if (is_new) by_kind[kind].push_back(MaskRules::PatternFor(column.name));
    }
    static const RE2 kPlain(R"(\w+\.\w+)");
    const TableName& name = tables[i].name;
    for (auto& [kind, columns] : by_kind)
      suggested.push_back({RE2::FullMatch(name.Display(), kPlain) ? name.Display() : name.Quoted(),
                           std::move(columns), kind});
  }
  return suggested;
}

}  // namespace headroom
