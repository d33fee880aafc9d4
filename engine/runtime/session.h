#pragma once

#include <memory>

#include "engine/runtime/server_link.h"

namespace headroom {

// This is thrown for a statement that Planner::FitsShare() refuses.
struct LeftToFinish {};

// A worker's connection, with the plan's quota, and the client library's buffer charged.
class Session {
 public:
  // `first` is null, or comes from ServerLink::ConnectFirst().
  explicit Session(Attempt& attempt, ServerLink& link, std::unique_ptr<Connection> first = nullptr);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Connection& connection() { return *connection_; }

  // Makes sure that the session is never asked to leave a wide row to another. It is for a session
  // that no other could take over from.
  void MakeIndispensable() { indispensable_ = true; }

  // Waits for the replicas and for admission. For a costly statement it also lifts the quota by
  // that cost. Throws WorkerLost if the row must be left to a session for which the server already
  // keeps such memory, and LeftToFinish.
  [[nodiscard]] Admission::Ticket Admit(const Cost& cost);

  // Records the widest row that a statement of unknown cost met. Call it after the statement, while
  // its ticket is held.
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
