#include "engine/mask/references.h"

#include <algorithm>

#include "engine/base/error.h"

namespace headroom {
namespace {

struct KeyEnd {
  TableName table;
  std::vector<std::string> columns;
};

bool IsCut(const RenameRule& reference) { return EqualsIgnoringCase(Trim(reference.to), "none"); }

KeyEnd ParseEnd(const std::string& text) {
  const Tokens tokens = Tokenize(text);
  KeyEnd end;
  // With its last token, which is empty, "a.b(c)" has seven.
  bool is_valid = tokens.size() >= 7 && tokens.size() % 2 == 1 && tokens[0].IsName() &&
                  tokens[1].Is(".") && tokens[2].IsName() && tokens[3].Is("(");
  for (size_t at = 4; is_valid && at + 1 < tokens.size(); at += 2) {
    is_valid = tokens[at].IsName() && tokens[at + 1].Is(at + 3 == tokens.size() ? ")" : ",");
    end.columns.push_back(tokens[at].Name());
  }
  if (!is_valid) {
    throw Error(Reason::kInvalidSpec,
                "each side of a reference is such as shop.orders(customer), and the parent may be "
                "none; \"{}\" is neither",
                Abbreviate(text, 200));
  }
  end.table = {tokens[0].Name(), tokens[2].Name()};
  return end;
}

// A server that ignores the case of tables' names may print a parent's as it was typed.
std::optional<size_t> PlaceOf(std::span<const Table> tables, const TableName& name) {
  auto found = std::ranges::lower_bound(tables, name, {}, &Table::name);
  if (found == tables.end() || found->name != name) {
    found = std::ranges::find_if(tables, [&](const Table& table) {
      return EqualsIgnoringCase(table.name.table, name.table) &&
             EqualsIgnoringCase(table.name.database, name.database);
    });
  }
  return found == tables.end() ? std::nullopt : std::optional<size_t>(found - tables.begin());
}

size_t RequireEnd(std::span<const Table> tables, const KeyEnd& end) {
  const std::optional<size_t> place = PlaceOf(tables, end.table);
  for (const std::string& column : end.columns) {
    if (place && tables[*place].FindColumn(column) != nullptr) continue;
    throw Error(Reason::kInvalidSpec,
                "a reference names {}.{}, which is no stored column of the selected tables; check "
                "its spelling",
                end.table.Display(), column);
  }
  return place.value_or(0);
}

}  // namespace

std::string Link::Display(std::span<const Table> tables) const {
  return fmt::format("{}({})", tables[child].name.Display(), fmt::join(columns, ","));
}

void CheckReferences(const std::vector<RenameRule>& references) {
  for (const RenameRule& reference : references) {
    const KeyEnd child = ParseEnd(reference.from);
    if (IsCut(reference) || ParseEnd(reference.to).columns.size() == child.columns.size()) continue;
    throw Error(Reason::kInvalidSpec, "the reference from {} needs as many columns as {} has",
                reference.from, reference.to);
  }
}

std::vector<Link> FindLinks(std::span<const Table> tables,
                            std::span<const std::vector<ForeignKey>> declared,
                            const std::vector<RenameRule>& references) {
  std::vector<Link> links;
  for (size_t child = 0; child < tables.size(); ++child) {
    for (const ForeignKey& key : declared[child]) {
      if (const std::optional<size_t> parent = PlaceOf(tables, key.parent))
        links.push_back({child, *parent, key.columns, key.parent_columns});
    }
  }
  for (const RenameRule& reference : references) {
    const KeyEnd from = ParseEnd(reference.from);
    const size_t child = RequireEnd(tables, from);
    if (!IsCut(reference)) {
      const KeyEnd to = ParseEnd(reference.to);
      links.push_back({child, RequireEnd(tables, to), from.columns, to.columns});
      continue;
    }
    bool cuts_any = false;
    for (Link& link : links) {
      if (link.child == child && std::ranges::equal(link.columns, from.columns, EqualsIgnoringCase))
        link.is_cut = cuts_any = true;
    }
    if (!cuts_any) {
      throw Error(Reason::kInvalidSpec,
                  "{} is no foreign key to a selected table, and cannot be cut", reference.from);
    }
  }
  return links;
}

}  // namespace headroom
