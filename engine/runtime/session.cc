#include "engine/runtime/session.h"

namespace headroom {
namespace {

constexpr Bytes kStackAndTls = 512 * kKiB;

}  // namespace

Session::Session(Attempt& attempt, ServerLink& link, std::unique_ptr<Connection> first)
    : attempt_(attempt),
      link_(link),
      library_(attempt.budget(), link.WorkerPacket() + kStackAndTls, "a connection"),
      connection_(link.ConnectWorker(std::move(first))),
      id_(connection_->Integer("SELECT CONNECTION_ID()")) {
  connection_->CountAsWork(true);

  SetQuota(link.plan().session_quota);
  link.server_memory().Follow(id_);
}

Session::~Session() {
  link_.server_memory().Unfollow(id_);
  link_.retained_memory().Leave(this);
}

Admission::Ticket Session::Admit(const Cost& cost) {
  if (!link_.planner().FitsShare(cost)) throw LeftToFinish{};
  attempt_.throttle().AwaitReplicas();
  Admission::Ticket ticket = link_.admission().Admit(cost, attempt_.stop());
  RetainedMemory& retained_memory = link_.retained_memory();
  // A probe is taken to meet a row like the widest so far.
  const bool is_probe = cost.kind == Cost::Kind::kUnknown;
  const Bytes retained =
      is_probe ? std::min(cost.retained, retained_memory.largest()) : cost.retained;
  if (indispensable_) {
    retained_memory.Hold(this, retained);
  } else if (!retained_memory.TryHold(this, retained)) {
    throw WorkerLost{std::make_exception_ptr(
        Error(Reason::kInterrupted, "the sessions that took wide rows were lost"))};
  }
  link_.admission().SetRetained(retained_memory.total());
  const bool is_costly =
      cost.kind != Cost::Kind::kNarrow || cost.bytes > link_.planner().NarrowCost().bytes + kMiB;
  const Bytes extra = is_costly ? RoundUpToMiB(cost.bytes) : 0;
  SetQuota(link_.plan().session_quota + extra);
  return ticket;
}

void Session::Measured(Bytes row_bytes) {
  if (row_bytes <= link_.plan().buffer_bytes) return;
  link_.retained_memory().Hold(this,
                               link_.planner().costs().Retained(WidePath::kMeasure, row_bytes));
  link_.admission().SetRetained(link_.retained_memory().total());
}

void Session::SetQuota(Bytes quota) {
  if (quota == quota_) return;
  link_.server().SetQuota(*connection_, quota);
  quota_ = quota;
}

}  // namespace headroom
