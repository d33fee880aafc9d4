#include "engine/mask/mask_plan.h"

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/mask/mask_fit.h"
#include "engine/mask/mask_rules.h"
#include "engine/mask/masker.h"

namespace headroom {
namespace {

// Returns a table for a FROM clause, under the name t.
std::string DumpedRowsOf(const Table& table) {
  if (table.where.empty()) return table.name.Quoted() + " t";
  return fmt::format("(SELECT {} FROM {} t WHERE {}) t", QuoteNames(table.ColumnNames()),
                     table.name.Quoted(), table.where);
}

class MaskPlanner {
 public:
  MaskPlanner(std::span<Table> tables, const MaskLookups& lookups)
      : tables_(tables), lookups_(lookups) {}

  std::vector<MaskProbe> Plan(const std::vector<MaskRule>& rules, std::span<const Link> links) && {
    Match(rules);
    for (size_t table = 0; table < tables_.size(); ++table) Fit(table);
    ThrowIfAny();
    for (const Link& link : links) Join(link);
    // Both ends of a key must be cut to one length, and so must the keys that they are ends of.
    for (bool changed = true; std::exchange(changed, false);) {
      for (const auto& [child, parent] : joined_) {
        changed = changed || child->length != parent->length;
        child->length = parent->length = std::min(child->length, parent->length);
      }
    }
    for (const auto& [table, column, prefix] : unique_) RequireUnique(table, column, prefix);
    ThrowIfAny();
    for (Table& table : tables_) ReadAsUtf8(table);
    return std::move(probes_);
  }

 private:
  std::string NameOf(size_t table, size_t column) const {
    return tables_[table].name.Display() + "." + tables_[table].columns[column].name;
  }

  void Refuse(size_t table, size_t column, const std::string& why) {
    if (why.empty()) return;
    const std::string problem = fmt::format("{} cannot be masked as {}: {}", NameOf(table, column),
                                            headroom::NameOf(rules_[table][column]->kind), why);
    if (problems_.empty() || problems_.back() != problem) problems_.push_back(problem);
  }

  void ThrowIfAny() const {
    constexpr size_t kMostShown = 8;
    if (problems_.empty()) return;
    const size_t shown = std::min(problems_.size(), kMostShown);
    throw Error(Reason::kInvalidSpec, "nothing was dumped, because {}{}",
                fmt::join(std::span(problems_).first(shown), ". Also, "),
                shown == problems_.size()
                    ? ""
                    : fmt::format(". There are {} more", problems_.size() - shown));
  }

  void Match(const std::vector<MaskRule>& all) {
    static const MaskRule kKeep{.kind = MaskKind::kKeep};
    MaskRules rules(all);
    std::vector<std::string> open;
    std::vector<std::string> refused;
    for (size_t table = 0; table < tables_.size(); ++table) {
      std::vector<const MaskRule*>& found = rules_.emplace_back(rules.For(tables_[table]));
      // The server sets the period of a row's history.
      if (tables_[table].with_history) std::fill(found.end() - 2, found.end(), &kKeep);
      for (size_t column = 0; column < found.size(); ++column) {
        if (found[column] == nullptr) {
          open.push_back(NameOf(table, column));
        } else if (found[column]->kind == MaskKind::kRefuse) {
          refused.push_back(NameOf(table, column));
        }
      }
    }
    if (!open.empty()) {
      problems_.push_back(
          fmt::format("there is no mask rule for {}; headroom mask-rules prints the missing ones",
                      ListSome(open, 10)));
    }
    if (!refused.empty())
      problems_.push_back(
          fmt::format("the rule for {} is Refuse; choose a mask, or Keep", ListSome(refused, 10)));
    if (const std::vector<std::string> names = rules.Unmatched(); !names.empty()) {
      problems_.push_back(
          fmt::format("no stored column of the selected tables matches the mask rule for {}; check "
                      "its spelling. A generated column takes no rule",
                      ListSome(names, 10)));
    }
    ThrowIfAny();
  }

  void Fit(size_t place) {
    Table& table = tables_[place];
    const std::vector<const MaskRule*>& rules = rules_[place];
    if (std::ranges::all_of(rules,
                            [](const MaskRule* rule) { return rule->kind == MaskKind::kKeep; }))
      return;
    TableDemands demands = lookups_.demands_of(table);
    table.masks.resize(rules.size());
    // A key with a NULL in it is never a duplicate.
    std::erase_if(demands.unique_keys, [&](const TableDemands::UniqueKey& key) {
      return std::ranges::any_of(key, [&](const auto& part) {
        const Column* column = table.FindColumn(part.first);
        return column != nullptr && rules[column - table.columns.data()]->kind == MaskKind::kNull;
      });
    });
    for (size_t i = 0; i < rules.size(); ++i) {
      if (rules[i]->kind == MaskKind::kKeep) continue;
      FitColumn(place, i, demands);
      for (const auto& [name, sources] : demands.generated) {
        if (sources.contains(ToLower(table.columns[i].name))) made_of_masked_.emplace(place, name);
      }
    }
  }

  void FitColumn(size_t table, size_t place, const TableDemands& demands) {
    const Column& column = tables_[table].columns[place];
    const MaskRule& rule = *rules_[table][place];
    const std::string name = ToLower(column.name);
    const auto found = demands.columns.find(name);
    if (found == demands.columns.end())
      throw Error(Reason::kSourceChanged, "{} was altered while the dump began",
                  NameOf(table, place));
    const ColumnDemands& own = found->second;
    if (const std::string why = WhyUnfit(rule, column, own); !why.empty())
      return Refuse(table, place, why);
    ColumnMask& mask = tables_[table].masks[place];
    mask = {rule.kind, CapacityOf(column, own), false, column.charset, rule.value.value_or("")};
    if (const std::string query = rule.value ? ConstantQuery(*rule.value, column, own) : "";
        !query.empty()) {
      const std::vector<std::string> row = lookups_.first_row(query);
      if (row.empty() || row[1] != "1" || (row[0].empty() && !mask.constant.empty()))
        return Refuse(table, place,
                      "its type, its length or its character set does not take the value");
      mask.constant = row[0];
    }
    for (const TableDemands::Condition& condition : demands.conditions) {
      if (rule.meets_checks || !condition.columns.contains(name) ||
          !(rule.kind == MaskKind::kNull ? condition.refuses_null : condition.refuses_values))
        continue;
      Refuse(
          table, place,
          condition.what +
              " may refuse its results; if none can fail that, add meetsChecks: true to its rule");
    }
    for (const TableDemands::UniqueKey& key : demands.unique_keys) {
      if (const auto part = key.find(name); part != key.end())
        unique_.push_back({table, place, part->second});
    }
  }

  // Returns nothing for a generated column.
  std::optional<size_t> PlaceOf(size_t table, const std::string& name) const {
    const Column* column = tables_[table].FindColumn(name);
    if (column == nullptr) return std::nullopt;
    return column - tables_[table].columns.data();
  }

  void Join(const Link& link) {
    for (size_t i = 0; i < link.columns.size(); ++i) {
      const std::optional<size_t> child = PlaceOf(link.child, link.columns[i]);
      const std::optional<size_t> parent = PlaceOf(link.parent, link.parent_columns.at(i));
      const MaskRule ours = child ? *rules_[link.child][*child] : MaskRule{.kind = MaskKind::kKeep};
      const MaskRule theirs =
          parent ? *rules_[link.parent][*parent] : MaskRule{.kind = MaskKind::kKeep};
      if (ours.kind == MaskKind::kNull) continue;
      const std::string ends =
          fmt::format("{}.{} refers to {}.{}", tables_[link.child].name.Display(), link.columns[i],
                      tables_[link.parent].name.Display(), link.parent_columns[i]);
      if (made_of_masked_.contains({link.parent, ToLower(link.parent_columns[i])})) {
        problems_.push_back(ends +
                            ", which is generated from a masked column; mask the child as Null");
      } else if (ours.kind != theirs.kind || ours.value != theirs.value) {
        problems_.push_back(fmt::format("{}, and their masks are {} and {}; give both one rule",
                                        ends, headroom::NameOf(ours.kind),
                                        headroom::NameOf(theirs.kind)));
      } else if (IsKeyed(ours.kind) && child && parent) {
        JoinKeyed(link, *child, *parent, ends);
      }
    }
  }

  void JoinKeyed(const Link& link, size_t child, size_t parent, const std::string& ends) {
    const Column& ours = tables_[link.child].columns[child];
    const Column& theirs = tables_[link.parent].columns[parent];
    if (ours.kind != theirs.kind || ours.integer != theirs.integer) {
      problems_.push_back(
          ends + ", whose type is another, so that their results would differ; use Keep or Null");
    }
    if (ours.kind != ValueKind::kText && ours.kind != ValueKind::kBinary) return;
    joined_.emplace_back(&tables_[link.child].masks[child], &tables_[link.parent].masks[parent]);
    if (ours.kind != ValueKind::kText) return;
    std::vector<std::string> matches;
    for (size_t i = 0; i < link.columns.size(); ++i)
      matches.push_back(fmt::format("p.{} = t.{}", QuoteName(link.parent_columns[i]),
                                    QuoteName(link.columns[i])));
    // The hint keeps TiDB from building a hash of the whole parent.
    probes_.push_back(
        {fmt::format("SELECT /*+ INL_JOIN(p) */ 1 FROM {} STRAIGHT_JOIN {} p ON {} WHERE "
                     "HEX(CONVERT(p.{} USING utf8mb4)) <> HEX(CONVERT(t.{} USING utf8mb4)) LIMIT 1",
                     DumpedRowsOf(tables_[link.child]), tables_[link.parent].name.Quoted(),
                     fmt::join(matches, " AND "), QuoteName(theirs.name), QuoteName(ours.name)),
         ends +
             ", and in some row differs from it in letter case, accents or spaces, so that their "
             "results would differ; spell them alike",
         tables_[link.child].where_cost});
  }

  void RequireUnique(size_t table, size_t place, uint32_t prefix) {
    const Column& column = tables_[table].columns[place];
    ColumnMask& mask = tables_[table].masks[place];
    const bool is_prefix = prefix != 0 && prefix < mask.length;
    Refuse(table, place,
           WhyNotUnique(mask.kind, column, is_prefix ? prefix : mask.length, is_prefix));
    if (std::exchange(mask.unique, true) || mask.kind != MaskKind::kDigits ||
        column.kind != ValueKind::kText)
      return;
    probes_.push_back(
        {fmt::format(
             "SELECT 1 FROM {0} WHERE LENGTH(CONVERT({1} USING utf8mb4)) <> CHAR_LENGTH({1}) "
             "OR CHAR_LENGTH({1}) > {2} LIMIT 1",
             DumpedRowsOf(tables_[table]), QuoteName(column.name), mask.length),
         fmt::format(
             "{} is in a unique key, and has a value beyond ASCII or of over {} characters, "
             "which Digits cannot keep unique; use Hash",
             NameOf(table, place), mask.length),
         tables_[table].where_cost});
  }

  // One text must have one result, whatever its character set.
  void ReadAsUtf8(Table& table) const {
    for (size_t i = 0; i < table.masks.size(); ++i) {
      Column& column = table.columns[i];
      if (!IsKeyed(table.masks[i].kind) || column.kind != ValueKind::kText ||
          column.charset.starts_with("utf8") || column.charset == "ascii" ||
          (column.charset == "latin1" && lookups_.latin1_is_bytes))
        continue;
      column.converted = true;
      column.charset = "utf8mb4";
    }
  }

  struct KeyPart {
    size_t table;
    size_t column;
    uint32_t prefix;
  };

  std::span<Table> tables_;
  const MaskLookups& lookups_;
  std::vector<std::vector<const MaskRule*>> rules_;  // It is indexed by table, and then by column.
  std::set<std::pair<size_t, std::string>> made_of_masked_;  // They are generated columns.
  std::vector<KeyPart> unique_;
  std::vector<std::pair<ColumnMask*, ColumnMask*>> joined_;
  std::vector<MaskProbe> probes_;
  std::vector<std::string> problems_;
};

}  // namespace

std::vector<MaskProbe> PlanMasks(const std::vector<MaskRule>& rules, std::span<Table> tables,
                                 std::span<const Link> links, const MaskLookups& lookups) {
  return MaskPlanner(tables, lookups).Plan(rules, links);
}

}  // namespace headroom
