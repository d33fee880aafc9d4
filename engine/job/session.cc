#include "engine/job/session.h"

namespace headroom {
namespace {

// The library's buffer grows to the largest row and never shrinks, so larger rows are refused. A
// row that fits the plan's buffer may carry its small columns besides.
Bytes MaxPacket(const Plan& plan) { return 2 * plan.buffer_bytes + 256 * kKiB; }

constexpr Bytes kStackAndTls = 512 * kKiB;

}  // namespace

Session::Session(JobContext& context)
    : context_(context),
      library_(context.budget(), MaxPacket(context.plan()) + kStackAndTls, "a connection"),
      connection_(context.server().Connect(MaxPacket(context.plan()), context.stop())) {
  connection_->CountAsWork(true);
  SetQuota(context.plan().session_quota);
}

Session::~Session() { context_.retention().Leave(this); }

Admission::Ticket Session::Admit(const Cost& cost) {
  if (!context_.FitsShare(cost)) throw LeftToFinish{};
  context_.throttle().AwaitReplicas();
  Admission::Ticket ticket = context_.admission().Admit(cost, context_.stop());
  Retention& retention = context_.retention();
  // A probe is taken to meet a row like the widest so far.
  const bool is_probe = cost.kind == Cost::Kind::kUnknown;
  if (!retention.TryHold(this,
                         is_probe ? std::min(cost.retained, retention.largest()) : cost.retained)) {
    throw WorkerLost{std::make_exception_ptr(
        Error(Reason::kInterrupted, "the sessions that took wide rows were lost"))};
  }
  context_.admission().SetRetained(retention.total());
  const Bytes extra = cost.kind == Cost::Kind::kNarrow ? 0 : RoundUpToMiB(cost.bytes);
  SetQuota(context_.plan().session_quota + extra);
  return ticket;
}

void Session::Measured(Bytes row_bytes) {
  if (row_bytes <= context_.plan().buffer_bytes) return;
  context_.retention().Hold(this, context_.traits().costs.Retained(WidePath::kMeasure, row_bytes));
  context_.admission().SetRetained(context_.retention().total());
}

void Session::SetQuota(Bytes quota) {
  if (quota == quota_) return;
  context_.server().SetQuota(*connection_, quota);
  quota_ = quota;
}

}  // namespace headroom
