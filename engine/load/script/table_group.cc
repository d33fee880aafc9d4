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

// Its statements run one at a time, but the transaction holds all the rows.
Cost TableGroup::CostFor(const Planner& planner) const {
  Cost most;
  for (const auto& [creation, form, run] : members_) {
    const Cost cost =
        run ? planner.BatchCost(creation.entry->FilledShape(), size_.bytes, run->rows.ParsingCost())
            : Cost();
    most.bytes = std::max({most.bytes, cost.bytes, creation.cost.bytes});
    most.retained = std::max(most.retained, cost.retained);
    most.rests = most.rests || cost.rests;
  }
  return most;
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
