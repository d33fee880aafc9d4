#include "engine/job/session.h"

namespace headroom {
namespace {

constexpr Bytes kStackAndTls = 512 * kKiB;

}  // namespace

Session::Session(JobContext& context, std::unique_ptr<Connection> first)
    : context_(context),
      library_(context.budget(), SessionPacket(context.plan().buffer_bytes) + kStackAndTls,
               "a connection"),
      connection_(first ? std::move(first)
                        : context.server().Connect(SessionPacket(context.plan().buffer_bytes),
                                                   context.stop())),
      id_(connection_->Integer("SELECT CONNECTION_ID()")) {
  connection_->CountAsWork(true);
  if (const std::string& quota = context.traits().quota_variable;
      context.costs().table_caches && context.server().IsSetByUser(quota)) {
    connection_->Execute(
        fmt::format("SET SESSION {0} = CAST(IFNULL(@headroom_quota, @@{0}) AS UNSIGNED)", quota));
  }
  SetQuota(context.plan().session_quota);
  context.server_memory().Follow(id_);
}

Session::~Session() {
  context_.server_memory().Forget(id_);
  context_.retention().Leave(this);
}

Admission::Ticket Session::Admit(const Cost& cost) {
  if (!context_.FitsShare(cost)) throw LeftToFinish{};
  context_.throttle().AwaitReplicas();
  Admission::Ticket ticket = context_.admission().Admit(cost, context_.stop());
  Retention& retention = context_.retention();
  // A probe is taken to meet a row like the widest so far.
  const bool is_probe = cost.kind == Cost::Kind::kUnknown;
  const Bytes retained = is_probe ? std::min(cost.retained, retention.largest()) : cost.retained;
  if (indispensable_) {
    retention.Hold(this, retained);
  } else if (!retention.TryHold(this, retained)) {
    throw WorkerLost{std::make_exception_ptr(
        Error(Reason::kInterrupted, "the sessions that took wide rows were lost"))};
  }
  context_.admission().SetRetained(retention.total());
  const bool is_costly =
      cost.kind != Cost::Kind::kNarrow || cost.bytes > context_.NarrowCost().bytes + kMiB;
  const Bytes extra = is_costly ? RoundUpToMiB(cost.bytes) : 0;
  SetQuota(context_.plan().session_quota + extra);
  return ticket;
}

void Session::Measured(Bytes row_bytes) {
  if (row_bytes <= context_.plan().buffer_bytes) return;
  context_.retention().Hold(this, context_.costs().Retained(WidePath::kMeasure, row_bytes));
  context_.admission().SetRetained(context_.retention().total());
}

void Session::SetQuota(Bytes quota) {
  if (quota == quota_) return;
  context_.server().SetQuota(*connection_, quota);
  quota_ = quota;
}

}  // namespace headroom
