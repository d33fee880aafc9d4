#include "engine/extract/copies/subset.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <utility>

#include "engine/base/error.h"

namespace headroom {
namespace {

// Servers take 63 levels of subqueries, and a self-reference needs several.
constexpr size_t kDeepestPath = 28;
constexpr int kMostSubqueries = 500;
constexpr Bytes kSubqueryCost = 256 * kKiB;

std::string ColumnsOf(std::string_view alias, const std::vector<std::string>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::string& column : columns)
    names.push_back(fmt::format("{}.{}", alias, QuoteName(column)));
  return fmt::to_string(fmt::join(names, ", "));
}

// Returns a condition that is true where the child's key refers to nothing.
std::string RefersToNone(std::string_view alias, const Link& link) {
  std::vector<std::string> tests;
  tests.reserve(link.columns.size());
  for (const std::string& column : link.columns)
    tests.push_back(ColumnsOf(alias, {column}) + " IS NULL");
  return fmt::to_string(fmt::join(tests, " OR "));
}

std::string Matches(std::string_view child, std::string_view parent, const Link& link) {
  std::vector<std::string> tests;
  for (size_t i = 0; i < link.columns.size(); ++i)
    tests.push_back(ColumnsOf(parent, {link.parent_columns.at(i)}) + " = " +
                    ColumnsOf(child, {link.columns[i]}));
  return fmt::to_string(fmt::join(tests, " AND "));
}

// Returns a user's condition with `alias` for its table, and with the clock stopped.
std::string Restated(const Table& table, const std::string& alias, std::time_t now) {
  Tokens tokens = Tokenize(table.where);
  const auto refuse = [&](std::string_view why) {
    throw Error(Reason::kInvalidSpec,
                "dropOrphans tests the condition on {} once for each child, and {}",
                table.name.Display(), why);
  };
  for (size_t at = 1; at + 1 < tokens.size(); ++at) {
    Token& token = tokens[at];
    if (tokens[at - 1].Is(".")) continue;
    const bool is_call = tokens[at + 1].Is("(");
    std::string literal;
    if (token.IsName() && token.Name() == "t") {
      if (tokens[at + 1].Is(".")) {
        token.text = alias;
      } else if (HasWord(tokens, {"SELECT"})) {
        refuse("cannot tell its t from a subquery's; give that one another name");
      }
    } else if (is_call && token.IsOneOf({"RAND", "UUID", "UUID_SHORT", "RANDOM_BYTES",
                                         "CONNECTION_ID", "CURTIME"})) {
      refuse(token.text +
             "() would change meanwhile; sample by a column, as CRC32(id) % 10 = 0 does");
    } else if ((is_call && token.IsOneOf({"NOW", "SYSDATE"})) ||
               token.IsOneOf(
                   {"CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP", "UTC_TIMESTAMP"})) {
      literal = fmt::format("CAST('{:%F %T}' AS DATETIME)", fmt::gmtime(now));
    } else if ((is_call && token.Is("CURDATE")) || token.IsOneOf({"CURRENT_DATE", "UTC_DATE"})) {
      literal = fmt::format("CAST('{:%F}' AS DATE)", fmt::gmtime(now));
    } else if (is_call && token.Is("UNIX_TIMESTAMP") && tokens[at + 2].Is(")")) {
      literal = std::to_string(now);
    }
    if (literal.empty()) continue;
    token.text = literal;
    for (bool is_open = is_call; is_open && at + 2 < tokens.size(); tokens[at].text.clear())
      is_open = !tokens[++at].Is(")");
  }
  return Join(tokens);
}

// Writes the condition of one table. A parent is looked up for each row, which takes no memory.
// Only a self-reference, and all that is below one, has the server gather keys.
class ConditionWriter {
 public:
  struct Schema {
    std::span<const Table> tables;
    std::vector<std::vector<const Link*>> links;  // Each table's keys to parents that lose rows.
    SubsetOptions options;
  };

  explicit ConditionWriter(const Schema& schema) : schema_(schema) {}

  Bytes cost() const { return cost_; }
  bool gathers() const { return sets_ > 0; }

  // NOLINTBEGIN(misc-no-recursion): bounded by kDeepestPath.
  std::string Kept(size_t table, const std::string& alias) {
    std::string condition = KeptByOthers(table, alias);
    std::vector<const Link*> own;
    std::ranges::copy_if(schema_.links[table], std::back_inserter(own),
                         [&](const Link* link) { return link->parent == table; });
    for (const Link* link : own) {
      if (link->parent_columns != own.front()->parent_columns) ThrowCycle(own);
      condition += fmt::format(" AND ({} OR ({}) NOT IN ({}))", RefersToNone(alias, *link),
                               ColumnsOf(alias, link->columns), LeftOut(own));
    }
    return condition;
  }

 private:
  std::string KeptByOthers(size_t table, const std::string& alias) {
    std::vector<std::string> parts;
    if (!schema_.tables[table].where.empty())
      parts.push_back(Restated(schema_.tables[table], alias, schema_.options.now));
    for (const Link* link : schema_.links[table]) {
      if (link->parent != table)
        parts.push_back(
            fmt::format("({} OR {})", RefersToNone(alias, *link), HasParent(alias, *link)));
    }
    return fmt::to_string(fmt::join(parts, " AND "));
  }

  std::string HasParent(const std::string& child, const Link& link) {
    path_.push_back(&link);
    if (const auto first = std::ranges::find(path_, link.parent, &Link::child);
        first != path_.end())
      ThrowCycle({first, path_.end()});
    const int sets_before = sets_;
    const std::string alias = NewAlias(link);
    const std::string kept = Kept(link.parent, alias);
    const std::string from = schema_.tables[link.parent].name.Quoted();
    path_.pop_back();
    if (sets_ == sets_before) {
      return fmt::format("(SELECT 1 FROM {} {} WHERE {} AND {} LIMIT 1) IS NOT NULL", from, alias,
                         Matches(child, alias, link), kept);
    }
    AddSet(link);
    return fmt::format("({}) IN (SELECT {} FROM {} {} WHERE {})", ColumnsOf(child, link.columns),
                       ColumnsOf(alias, link.parent_columns), from, alias, kept);
  }

  // Returns a query for the keys of the rows that go for other reasons, and of all below them. So a
  // ring of rows stays if each of them may.
  std::string LeftOut(const std::vector<const Link*>& own) {
    const Link& link = *own.front();
    const std::string from = schema_.tables[link.child].name.Quoted();
    const std::string row = NewAlias(link);
    const std::string gone = NewAlias(link);
    const std::string keys = ColumnsOf(row, link.parent_columns);
    std::string query = fmt::format("SELECT {} FROM {} {} WHERE ({}) IS NOT TRUE", keys, from, row,
                                    KeptByOthers(link.child, row));
    for (const Link* each : own) {
      query += fmt::format(" UNION SELECT {} FROM {} JOIN {} {} ON {}", keys, gone, from, row,
                           Matches(row, gone, *each));
    }
    AddSet(link);
    AddSet(link);
    return fmt::format("WITH RECURSIVE {0} AS ({1}) SELECT * FROM {0} WHERE NOT ({2})", gone, query,
                       RefersToNone(gone, {.columns = link.parent_columns}));
  }
  // NOLINTEND(misc-no-recursion)

  std::string NewAlias(const Link& link) {
    if (path_.size() > kDeepestPath || subqueries_ == kMostSubqueries) {
      throw Error(
          Reason::kInvalidSpec,
          "dropOrphans follows at most {} levels and {} paths from one table, and there are "
          "more by {}; cut a key with a reference to none (--reference 'CHILD=none')",
          kDeepestPath, kMostSubqueries, link.Display(schema_.tables));
    }
    cost_ += kSubqueryCost;
    return fmt::format("headroom_{}", ++subqueries_);
  }

  void AddSet(const Link& link) {
    const Table& parent = schema_.tables[link.parent];
    Bytes entry = 96;
    for (const std::string& name : link.parent_columns) {
      const Column* column = parent.FindColumn(name);
      entry += column == nullptr || column->integer ? 8 : Bytes{column->max_bytes};
    }
    cost_ += schema_.options.largest_set.value_or(entry * parent.estimated_rows);
    ++sets_;
  }

  [[noreturn]] void ThrowCycle(const std::vector<const Link*>& cycle) const {
    std::vector<std::string> keys;
    keys.reserve(cycle.size());
    for (const Link* link : cycle) keys.push_back(link->Display(schema_.tables));
    throw Error(Reason::kInvalidSpec,
                "dropOrphans cannot follow the cycle of the foreign keys {}; let one of them have "
                "orphans, by a reference from it to none (--reference '{}=none')",
                fmt::join(keys, ", "), keys.back());
  }

  const Schema& schema_;
  std::vector<const Link*> path_;
  int subqueries_ = 0;
  int sets_ = 0;
  Bytes cost_ = 0;
};

}  // namespace

void DropOrphans(std::span<Table> tables, std::span<const Link> links,
                 const SubsetOptions& options) {
  ConditionWriter::Schema schema{tables, std::vector<std::vector<const Link*>>(tables.size()),
                                 options};
  std::vector<bool> is_followed(links.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t i = 0; i < links.size(); ++i) {
      const Link& link = links[i];
      if (is_followed[i] || link.is_cut ||
          (tables[link.parent].where.empty() && schema.links[link.parent].empty()))
        continue;
      schema.links[link.child].push_back(&link);
      is_followed[i] = changed = true;
    }
  }
  std::vector<std::string> conditions;
  for (size_t i = 0; i < tables.size(); ++i) {
    ConditionWriter writer(schema);
    conditions.push_back(writer.Kept(i, "t"));
    tables[i].where_cost = writer.cost();
    // Each range would gather the keys anew, so one statement reads all where the server can.
    if (writer.gathers() && options.largest_set) tables[i].ForgetKey();
  }
  for (size_t i = 0; i < tables.size(); ++i) tables[i].where = std::move(conditions[i]);
}

}  // namespace headroom
