#pragma once

#include <memory>

#include "engine/job/context.h"

namespace headroom {

// A worker's connection, with the plan's quota, and the client library's buffer charged.
class Session {
 public:
  explicit Session(JobContext& context);

  Connection& connection() { return *connection_; }

  // Waits for admission. For a wide row it also lifts the quota by that row's cost.
  [[nodiscard]] Admission::Ticket Admit(const Cost& cost);

 private:
  void SetQuota(Bytes quota);

  JobContext& context_;
  Reservation library_;
  std::unique_ptr<Connection> connection_;
  Bytes quota_ = 0;
};

}  // namespace headroom
