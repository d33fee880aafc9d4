#include "engine/load/script/table_group.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace headroom {

Bytes TableGroup::WeightOf(const ScriptEntry& table) {
  const int64_t values = table.size.rows * (table.shape.columns + 1);
  return std::max(table.size.bytes, values * kStatementBytesPerValue);
}

bool TableGroup::Suits(const RowRun& run) const {
  return std::ranges::all_of(members_, [&](const Member& member) {
    return !member.run || member.run->settings == run.settings;
  });
}

void TableGroup::Add(Member member) {
  weight_ += WeightOf(*member.creation.entry) + member.creation.definition_bytes;
  size_ = {size_.rows + member.size().rows, size_.bytes + member.size().bytes};
  members_.push_back(std::move(member));
}

// Its statements run one at a time, and all its rows are no more than one batch.
Cost TableGroup::CostFor(const Planner& planner) const {
  Bytes parsing = 0;
  Bytes creating = 0;
  for (const Member& member : members_) {
    if (member.run) parsing = std::max(parsing, member.run->rows.ParsingCost());
    creating = std::max(creating, member.creation.cost.bytes);
  }
  Cost cost = planner.BatchCost({}, size_.bytes, parsing);
  cost.bytes = std::max(cost.bytes, creating);
  return cost;
}

// No other piece has rows of these tables before their mappings are known, so ids come out as they
// would. A rollback does not give ids back, so rows that take some wait until nothing else can
// fail, and end their transaction.
void TableGroup::Load(ScriptSession& session, const MappingFor& mapping_for,
                      const Lanes::AwaitTurn& await_turn) const {
  for (const Member& member : members_) member.creation.create(session);
  std::deque<InsertMapping> mappings;
  std::vector<ScriptSession::RowsAhead> unsent;
  for (const Member& member : members_) {
    if (!member.run) continue;
    const InsertMapping& mapping = mappings.emplace_back(mapping_for(member));
    unsent.push_back({member.creation.entry, &mapping, member.run.get()});
    if (!member.run->rows.LeavesIdsToServer(mapping)) continue;
    await_turn();
    session.LoadAhead(std::exchange(unsent, {}), await_turn);
  }
  if (!unsent.empty()) session.LoadAhead(unsent, await_turn);
}

void TableGroup::Finish(ScriptSession& session) const {
  for (const Member& member : members_) {
    if (member.IsWhole()) member.creation.finish(session);
  }
}

}  // namespace headroom
