#pragma once

#include <map>
#include <string>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/replay/binlog_statement.h"
#include "engine/replay/route_walk.h"
#include "engine/runtime/session.h"

namespace headroom {

// A replay's checkpoint has these slots.
inline constexpr size_t kStepSlot = 0;   // The last step that is done.
inline constexpr size_t kDoubtSlot = 1;  // It is not 0 while a step runs that cannot roll back.
inline constexpr size_t kEndSlot = 2;    // Once it is done, a hash of the position that it reached.

// Makes a session ready for the row events of a log in that format. Throws kAccessDenied or
// kUnsupportedServer.
void SendFormat(Connection& connection, std::string_view format);

// Applies the steps that the checkpoint does not have, on one session. Rows commit together with
// the checkpoint, so a large transaction spans several commits, and small ones share one.
class Applier final : public ReplaySink {
 public:
  Applier(Attempt& attempt, ServerLink& link, const TableCheckpoint& checkpoint);

  void Format(std::string_view bytes) override;
  void Rows(int64_t step, const binlog::TableMap& table, const RowTarget& target,
            const binlog::Event& event) override;
  void Define(int64_t step, const binlog::Query& query, const Definition& definition) override;
  void EndSegment(const binlog::Segment& segment) override;

  // Sends the rows that wait.
  void Flush();

 private:
  // How a table takes a statement that a kill may have cut short. A sequence's row can be set
  // twice.
  enum class Safety { kRollsBack, kRepeats, kNone };

  Connection& connection() { return session_.connection(); }
  Safety SafetyOf(const RowTarget& target);
  int64_t Fingerprint(const Definition& definition);
  void Execute(const binlog::Query& query, const Definition& definition);
  void SetDoubt(int64_t doubt);
  // Moves the checkpoint, inside a transaction.
  void Advance(int64_t step);
  void Settle(int64_t step);

  Attempt& attempt_;
  ServerLink& link_;
  const TableCheckpoint& checkpoint_;
  Session session_;
  int64_t done_ = 0;
  int64_t doubt_ = 0;
  std::string format_;
  std::string sent_format_;
  BinlogStatement statement_;
  int64_t last_step_ = 0;
  TableName last_table_;
  Safety safety_ = Safety::kRollsBack;
  std::map<TableName, Safety> safeties_;
};

}  // namespace headroom
