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
  SetQuota(context.plan().session_quota);
}

Admission::Ticket Session::Admit(const Cost& cost) {
  Admission::Ticket ticket = context_.admission().Admit(cost, context_.stop());
  const Bytes extra = cost.kind == Cost::Kind::kNarrow ? 0 : RoundUpToMiB(cost.bytes);
  SetQuota(context_.plan().session_quota + extra);
  return ticket;
}

void Session::SetQuota(Bytes quota) {
  if (quota == quota_) return;
  context_.server().SetQuota(*connection_, quota);
  quota_ = quota;
}

}  // namespace headroom
