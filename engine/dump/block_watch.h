#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "engine/job/context.h"

namespace headroom {

// DDL that waits for a dump's metadata lock makes every later query on its table wait too. While
// this lives it looks for such a table and notes it, and after `maxBlockTime` it aborts the job.
class BlockWatch {
 public:
  // `tables` must outlive it.
  BlockWatch(JobContext& context, const std::vector<Table>& tables);

 private:
  void Look(const std::stop_token& stop);
  bool AnyoneWaits();
  bool IsBlocked(const Table& table);

  JobContext& context_;
  const std::vector<Table>& tables_;
  size_t next_ = 0;
  std::unique_ptr<Connection> connection_;
  bool sees_sessions_ = false;
  std::jthread thread_;
};

}  // namespace headroom
