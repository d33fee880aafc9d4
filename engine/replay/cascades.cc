#include "engine/replay/cascades.h"

#include <utility>

#include "engine/sql/catalog/table_filter.h"

namespace headroom {
namespace {

bool ActsOn(const Reference& key, binlog::Change change) {
  if (change == binlog::Change::kInsert) return false;
  return change == binlog::Change::kDelete ? key.acts_on_delete : key.acts_on_update;
}

}  // namespace

std::vector<Reference> ReferencesIn(const Tokens& statement, const std::string& database) {
  std::vector<Reference> keys;
  for (size_t at = 0; at + 3 < statement.size(); ++at) {
    if (statement[at].Is("REFERENCES")) {
      const std::vector<std::string> path = PathAt(statement, at + 1);
      if (!path.empty()) keys.push_back({{path.size() > 1 ? path[0] : database, path.back()}});
    } else if (!keys.empty() && statement[at].Is("ON") &&
               statement[at + 2].IsOneOf({"CASCADE", "SET"})) {
      (statement[at + 1].Is("DELETE") ? keys.back().acts_on_delete : keys.back().acts_on_update) =
          true;
    }
  }
  return keys;
}

Cascades::Cascades(const std::set<TableName>& restored, const ReadReferences& read) {
  std::set<TableName> known = restored;
  std::vector<Path> waiting;
  for (const TableName& table : restored) {
    for (const Reference& key : read(table).value_or(std::vector<Reference>())) {
      if (restored.contains(key.parent)) {
        Add(key);
      } else if (key.Acts()) {
        waiting.push_back({key, table});
      }
    }
  }
  while (!waiting.empty()) {
    const Path path = std::move(waiting.back());
    waiting.pop_back();
    outside_.emplace(path.key.parent, path);
    if (known.contains(path.key.parent)) continue;
    const auto keys = read(path.key.parent);
    if (!keys) {
      in_doubt_ = path.descendant;
      continue;
    }
    known.insert(path.key.parent);
    for (const Reference& key : *keys) {
      if (key.Acts()) waiting.push_back({key, path.descendant});
    }
  }
}

void Cascades::Add(const Reference& key) {
  Reference& all = inside_[key.parent];
  all.acts_on_delete |= key.acts_on_delete;
  all.acts_on_update |= key.acts_on_update;
}

// The old name keeps its entry, since a key may have been made for a table that is yet to come.
void Cascades::Rename(const TableName& from, const TableName& to) {
  const auto found = inside_.find(from);
  if (found != inside_.end()) Add({to, found->second.acts_on_delete, found->second.acts_on_update});
}

bool Cascades::Spreads(const TableName& table, binlog::Change change) const {
  const auto found = inside_.find(table);
  return found != inside_.end() && ActsOn(found->second, change);
}

std::optional<TableName> Cascades::LostTo(const TableName& table, binlog::Change change) const {
  for (auto [path, end] = outside_.equal_range(table); path != end; ++path) {
    if (ActsOn(path->second.key, change)) return path->second.descendant;
  }
  const bool may_be_ancestor = in_doubt_ && change != binlog::Change::kInsert &&
                               !IsSystemSchema(table.database) && !outside_.contains(table);
  return may_be_ancestor ? in_doubt_ : std::nullopt;
}

}  // namespace headroom
