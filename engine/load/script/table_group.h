#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/load/script/script_session.h"

namespace headroom {

// The CREATE of a small table, which is to share a lane with its rows.
struct Creation {
  ScriptEntry* entry;
  int64_t step;
  Bytes definition_bytes;
  Cost cost;
  std::optional<std::vector<ShownColumn>> columns;  // It is empty if only the server can tell.
  std::function<void(ScriptSession&)> create;
  std::function<void(ScriptSession&)> finish;  // It follows if those were all its rows.
};

// Small tables that follow each other in an SQL file, and make one piece for a lane. They share a
// commit, and so no table waits for the one before it.
class TableGroup {
 public:
  struct Member {
    Creation creation;
    std::optional<InsertForm> form;  // This and the next are empty if no rows have followed.
    std::shared_ptr<const RowRun> run;

    TableSize size() const { return run ? run->rows.size() : TableSize(); }
    int64_t end() const { return run ? run->rows.last_step() : creation.step; }
    // Returns whether the file has nothing more for the table.
    bool IsWhole() const {
      return creation.entry->changed_at <= end() && creation.entry->size.rows == size().rows;
    }
  };

  // Returns the bytes that a table of that size counts for in a statement.
  static Bytes WeightOf(const ScriptEntry& table);

  const std::vector<Member>& members() const { return members_; }
  Bytes weight() const { return weight_; }
  TableSize size() const { return size_; }

  // Returns whether the run may join those that it has.
  bool Suits(const RowRun& run) const;
  void Add(Member member);

  Cost CostFor(const Planner& planner) const;

  using MappingFor = std::function<InsertMapping(const Member&)>;
  void Load(ScriptSession& session, const MappingFor& mapping_for,
            const Lanes::AwaitTurn& await_turn) const;
  void Finish(ScriptSession& session) const;

 private:
  std::vector<Member> members_;
  Bytes weight_ = 0;
  TableSize size_;
};

}  // namespace headroom
