#include "engine/load/checks/orphans.h"

#include <algorithm>

#include "engine/base/locate.h"
#include "engine/load/checkpoint/checkpoint.h"
#include "engine/sql/catalog/keys.h"

namespace headroom {
namespace {

// The hint keeps TiDB from building a hash of the whole parent. Other servers pass over it.
std::string CountQuery(const TableName& child, const TableName& parent, const ForeignKey& key) {
  std::vector<std::string> matches;
  std::vector<std::string> conditions = {
      fmt::format("p.{} IS NULL", QuoteName(key.parent_columns.at(0)))};
  for (size_t i = 0; i < key.columns.size(); ++i) {
    matches.push_back(
        fmt::format("p.{} = c.{}", QuoteName(key.parent_columns.at(i)), QuoteName(key.columns[i])));
    conditions.push_back(fmt::format("c.{} IS NOT NULL", QuoteName(key.columns[i])));
  }
  return fmt::format("SELECT /*+ INL_JOIN(p) */ COUNT(*) FROM {} c LEFT JOIN {} p ON {} WHERE {}",
                     child.Quoted(), parent.Quoted(), fmt::join(matches, " AND "),
                     fmt::join(conditions, " AND "));
}

class OrphanSearch {
 public:
  OrphanSearch(Attempt& attempt, ServerLink& link, Loader& loader,
               std::span<const ImportedTable> tables)
      : attempt_(attempt),
        link_(link),
        loader_(loader),
        options_(attempt.request().import),
        name_case_(link.control()) {
    for (const ImportedTable& table : tables)
      imported_[name_case_.Fold(table.record->destination.name)] = &table;
  }

  using Visitor = std::function<void(const TableName& child, const ForeignKey& key)>;
  void ForEachKeyAtRisk(const Visitor& visit) const {
    if (options_.verify == Verification::kNone || options_.content == Content::kSchema) return;
    for (const auto& [child, keys] : ForeignKeys()) {
      for (const ForeignKey& key : keys) {
        if (MayBeBroken(child, key)) visit(child, key);
      }
    }
  }

  int64_t CountOrphans(const TableName& child, const ForeignKey& key) const {
    try {
      const auto ticket = loader_.session().Admit(link_.planner().NarrowCost());
      return loader_.connection().Integer(CountQuery(LoadName(child), LoadName(key.parent), key));
    } catch (const SqlError& error) {
      if (error.code() == kSqlNoSuchTable || error.code() == kSqlUnknownDatabase) {
        attempt_.tracker().Note(fmt::format("{} has a foreign key to {}, which the server lacks.",
                                            child.Display(), key.parent.Display()));
      } else if (error.reason() == Reason::kAccessDenied) {
        attempt_.tracker().Note(
            "The account may not count orphans; grant it SELECT on both tables of each foreign "
            "key.");
      } else {
        throw;
      }
      return 0;
    }
  }

 private:
  const ImportedTable* Find(const TableName& name) const {
    const auto found = imported_.find(name_case_.Fold(name));
    return found == imported_.end() ? nullptr : found->second;
  }

  // The catalog is asked only if the import's tables may have met others.
  std::map<TableName, std::vector<ForeignKey>> ForeignKeys() const {
    std::map<TableName, std::vector<ForeignKey>> own;
    std::set<std::string> databases;
    bool is_alone = options_.if_exists == IfExists::kFail && attempt_.request().tables.empty();
    for (const auto& [name, table] : imported_) {
      own[table->record->destination.name] = table->record->foreign_keys;
      databases.insert(name.database);
      is_alone = is_alone && table->is_whole && table->record->changes.defines;
    }
    // A swap has no children outside itself, and its shadows have no foreign keys yet.
    return is_alone || options_.if_exists == IfExists::kSwap
               ? own
               : ListForeignKeys(link_.control(), databases);
  }

  bool MayBeBroken(const TableName& child_name, const ForeignKey& key) const {
    const ImportedTable* child = Find(child_name);
    const ImportedTable* parent = Find(key.parent);
    if (child == nullptr) return parent != nullptr && options_.if_exists != IfExists::kAppend;
    return parent == nullptr || !child->is_whole || !parent->is_whole;
  }

  TableName LoadName(const TableName& name) const {
    return Find(name) != nullptr ? Find(name)->record->load_name : name;
  }

  Attempt& attempt_;
  ServerLink& link_;
  Loader& loader_;
  const ImportOptions& options_;
  NameCase name_case_;
  std::map<TableName, const ImportedTable*> imported_;
};

// Its one slot holds minus the count.
TableCheckpoint CountBefore(const ImportRun& run, const TableName& child, const ForeignKey& key) {
  return {run, {}, {"", "orphans " + Checksum::Of(child.Quoted() + key.name)}};
}

}  // namespace

void NoteEarlierOrphans(Attempt& attempt, ServerLink& link, Loader& loader, const ImportRun& run,
                        std::span<const ImportedTable> tables) {
  const OrphanSearch search(attempt, link, loader, tables);
  search.ForEachKeyAtRisk([&](const TableName& child, const ForeignKey& key) {
    const TableCheckpoint before = CountBefore(run, child, key);
    if (before.ReadStage(loader.connection()) == TableStage::kDone) return;
    const int64_t orphans = search.CountOrphans(child, key);
    before.Begin(loader.connection(), /*keeps_rows=*/true);
    before.BeginLoading(loader.connection(), {-orphans});
    AdvanceStages(loader.connection(), {&before}, TableStage::kDone);
  });
}

std::optional<Error> FindOrphans(Attempt& attempt, ServerLink& link, Loader& loader,
                                 const ImportRun* run, std::span<const ImportedTable> tables) {
  const OrphanSearch search(attempt, link, loader, tables);
  std::vector<std::string> found;
  std::string first;
  search.ForEachKeyAtRisk([&](const TableName& child, const ForeignKey& key) {
    int64_t orphans = search.CountOrphans(child, key);
    if (orphans > 0 && run != nullptr) {
      const TableCheckpoint before = CountBefore(*run, child, key);
      if (before.ReadStage(loader.connection()) == TableStage::kDone)
        orphans += before.ReadPosition(loader.connection(), 0);
    }
    if (orphans <= 0) return;
    if (found.empty()) first = child.Display();
    found.push_back(fmt::format("{} of {} with no parent in {} ({})", Count(orphans, "row"),
                                child.Display(), key.parent.Display(), key.name));
  });
  if (found.empty()) return std::nullopt;
  return Located({Reason::kRowsDiffer,
                  "{} orphans: {}; import the missing rows too, or remove the orphans, and run "
                  "the import again, or accept them with verify (--verify) None",
                  attempt.request().import.if_exists == IfExists::kSwap
                      ? "the tables were not exchanged, because that would leave"
                      : "the data is loaded, but it leaves",
                  ListSome(found)},
                 {first});
}

}  // namespace headroom
