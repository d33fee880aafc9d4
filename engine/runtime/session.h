#pragma once

#include <memory>

#include "engine/runtime/server_link.h"

namespace headroom {

// Thrown for a statement that Planner::FitsShare() refuses.
struct LeftToFinish {};

// A worker's connection, with the plan's quota, and the client library's buffer charged.
class Session {
 public:
  // `first` is null, or from ServerLink::ConnectFirst().
  explicit Session(Attempt& attempt, ServerLink& link, std::unique_ptr<Connection> first = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Connection& connection() { return *connection_; }

  // From now on it is never asked to leave a wide row to another, since none could take over.
  void MakeIndispensable() { indispensable_ = true; }

  // Waits for the replicas and for admission. For a costly statement it also lifts the quota by
  // that cost. Throws WorkerLost if the row must be left to a session for which the server already
  // keeps such memory, and LeftToFinish.
  [[nodiscard]] Admission::Ticket Admit(const Cost& cost);

  // After a statement of unknown cost, while its ticket is held: the widest row that it met.
  void Measured(Bytes row_bytes);

 private:
  void SetQuota(Bytes quota);

  Attempt& attempt_;
  ServerLink& link_;
  Reservation library_;
  std::unique_ptr<Connection> connection_;
  int64_t id_;
  Bytes quota_ = 0;
  bool indispensable_ = false;
};

}  // namespace headroom
