#include "engine/runtime/planner.h"

#include <algorithm>

#include "engine/sizing/quantity.h"
#include "engine/storage/packed_file.h"

namespace headroom {
namespace {

// What a server holds is known to about this much, so no cheaper row can be known not to fit.
constexpr Bytes kEstimateError = 32 * kMiB;

}  // namespace

Planner::Planner(const JobRequest& request, const Limits& limits, const Traits& traits,
                 Bytes max_allowed_packet)
    : request_(request), traits_(traits), limits_(limits), max_allowed_packet_(max_allowed_packet) {
  if (request.Encrypts() || !request.identities.empty()) ChargeWorkers(age::kCipherCost);
  SizeFor(0, 0);
}

TableLoad Planner::LoadFor(std::span<const TableShape> shapes) const {
  return LoadOf(shapes, costs().table_caches.value(), limits_.server_measured.value_or(false));
}

void Planner::SizeFor(int64_t tables, int64_t columns, std::span<const TableShape> shapes) {
  limits_.tables = tables;
  limits_.columns = columns;
  if (!shapes.empty() && costs().table_caches) limits_.table_load = LoadFor(shapes);
  SizePlans();
}

void Planner::SizePlans() {
  if (request_.step == SpreadStep::kPrepare) {
    Limits each = limits_;
    if (request_.kind == JobKind::kDump) {
      // A shard holds only its part of the catalog, while the server opens all the tables.
      each.tables =
          std::max(each.tables / each.max_pods, std::min(each.tables, kTableCacheEntries));
      each.columns /= each.max_pods;
    }
    shard_plan_ = Size(request_.kind, each, request_.ceiling);
    Limits alone = limits_;
    alone.max_pods = 1;
    plan_ = Size(request_.kind, alone, request_.ceiling);
  } else {
    plan_ = Size(request_.kind, limits_, request_.ceiling);
  }
  RaiseBatch(least_batch_);
  if (!IsShard() || plan_.pods == request_.shard.count) return;
  if (!request_.ceiling) {
    throw Error(traits_.least_baseline && limits_.server_memory ? Reason::kTransientError
                                                                : Reason::kInvalidSpec,
                "the server has no room for {} shards; run as many as the prepare step names. {}",
                request_.shard.count, plan_.explanation);
  }
  plan_ = Stretch(plan_, request_.shard.count);
}

void Planner::RaiseBatch(Bytes batch_bytes) {
  least_batch_ = batch_bytes;
  Plan& plan = shard_plan_ ? *shard_plan_ : plan_;
  plan.batch_bytes = std::max(plan.batch_bytes, batch_bytes);
}

// The shards that run already were planned for these tables by the prepare step.
bool Planner::NarrowFor(const TableLoad& load) {
  if (IsShard()) return false;
  const Plan before = plan_;
  limits_.table_load = load;
  SizePlans();
  const bool changed = plan_.threads < before.threads || (plan_.threads == before.threads &&
                                                          plan_.buffer_bytes < before.buffer_bytes);
  const Bytes room = std::min(plan_.server_room, before.server_room);
  if (!changed) plan_ = before;
  plan_.server_room = room;
  plan_.buffer_bytes = std::min(plan_.buffer_bytes, before.buffer_bytes);
  plan_.batch_bytes = std::min(plan_.batch_bytes, before.batch_bytes);
  plan_.session_settings = before.session_settings;

  return changed;
}

bool Planner::UseFewerThreads(int threads, LimitedBy limited_by, std::string_view why) {
  if (plan_.threads <= threads) return false;
  plan_.threads = threads;
  plan_.limited_by = limited_by;
  plan_.explanation = fmt::format("{}, because {}. Otherwise: {}", Count(threads, "thread"), why,
                                  plan_.explanation);
  return true;
}

void Planner::FitImportBatch() {
  if (request_.kind != JobKind::kImport) return;
  // An import pays after each batch, so a round of them should take about a second.
  if (const auto rate = request_.pace.throttle.bytes_per_second) {
    plan_.batch_bytes =
        std::min(plan_.batch_bytes, std::max(*rate / plan_.threads / kKiB * kKiB, kMinBuffer));
  }
  // The server's own client commits each statement of a file, so one gentle session holds no more.
  if (IsAtFloor()) plan_.batch_bytes = std::min(plan_.batch_bytes, 2 * plan_.buffer_bytes);
}

Bytes Planner::room() const {
  const Bytes sessions = std::min(plan_.threads * NarrowCost().bytes, plan_.server_room);
  return std::max(plan_.server_room - OpenTablesUse(limits_, plan_), sessions);
}

Cost Planner::NarrowCost() const { return {costs().Session(request_.kind, plan_.buffer_bytes)}; }

// Parsing JSON and filling FULLTEXT indexes take many small blocks, which the allocator keeps for
// the session. Half the room for a backlog keeps a second one out, and lets other tables load.
Cost Planner::BatchCost(const TableShape& table, Bytes bytes, Bytes parsing) const {
  const Bytes extra = parsing + FulltextCost(bytes * table.fulltext_indexes);
  const Bytes backlog = costs().table_caches ? FulltextBacklog(table, *costs().table_caches) : 0;
  return {.bytes = NarrowCost().bytes + extra + std::min(backlog, room() / 2),
          .retained = costs().retains_memory ? extra : 0,
          .rests = knows_server_limit() && backlog > room()};
}

// Few values are larger than the largest statement that could have written them.
Cost Planner::UnknownCost(Bytes max_row_bytes) const {
  // For a shard, a guess that is too high leaves the whole table to one pod.
  if (IsShard())
    max_row_bytes = std::min(max_row_bytes, traits_.largest_row.value_or(max_row_bytes));
  const Bytes guess =
      costs().WideRow(WidePath::kMeasure, std::min(max_row_bytes, max_allowed_packet_));
  return {NarrowCost().bytes + guess, Cost::Kind::kUnknown,
          costs().Retained(WidePath::kMeasure, max_row_bytes)};
}

// A row is refused only by what the server holds for good, and never by the safe estimate.
Cost Planner::WideCost(WidePath path, Bytes row_bytes, std::string_view row, Bytes parsing,
                       Bytes baseline, const std::function<Bytes()>& settled_memory) const {
  const Bytes own = costs().WideRow(path, row_bytes) + parsing;
  // What a server charges beyond MySQL is garbage, which it may or may not have room for.
  const Bytes live = own / costs().wide_row_factor;
  const Cost cost{
      .bytes = NarrowCost().bytes + own,
      .kind = row_bytes < 2 * plan_.buffer_bytes ? Cost::Kind::kLong : Cost::Kind::kWide,
      .retained = costs().Retained(path, row_bytes) + (costs().retains_memory ? parsing : 0),
      .needed = live < kEstimateError ? 0 : live};
  if (!limits_.server_memory || cost.needed == 0) return cost;
  const Bytes limit = *limits_.server_memory;

  if (cost.needed <= limit - baseline) return cost;
  const Bytes free = limit - settled_memory();
  if (cost.needed <= free) return cost;
  // This assumes the largest buffer, since a higher limit may bring that.
  const Bytes most = costs().Session(request_.kind, kMaxBuffer) + own;
  throw Error(Reason::kRowTooLarge,
              "{} holds {} and would take {} on the server, whose memory limit of {} leaves {} "
              "free; raise that limit to at least {}",
              row, FormatSize(row_bytes), FormatSize(own), FormatSize(limit),
              FormatSize(std::max<Bytes>(free, 0)), FormatQuantity(ServerLimitFor(most, baseline)));
}

bool Planner::FitsShare(const Cost& cost) const {
  if (!IsShard() || plan_.pods == 1 || cost.kind == Cost::Kind::kNarrow) return true;
  // With no known limit, wide rows go one at a time.
  return cost.bytes <= plan_.server_room &&
         (limits_.server_memory || cost.kind == Cost::Kind::kLong);
}

std::string Planner::LeftToFinishNote(const TableName& table) const {
  return fmt::format(
      "Rows of {} may be too wide for one pod's share of the server, and are left to the finish "
      "step. {} to spread them too.",
      table.Display(),
      limits_.server_memory ? "Use fewer pods, or raise the server's memory limit,"
                            : "State the server's memory limit");
}

std::string Planner::FixForRoom(Bytes room) const {
  return fmt::format("{}{} to at least {}", plan_.pods > 1 ? "use fewer pods, or " : "",
                     limits_.server_memory
                         ? "raise the server's memory limit"
                         : "state the server's memory limit, and if need be raise it",
                     FormatQuantity(ServerLimitForRoom(request_.kind, limits_, room * plan_.pods)));
}

}  // namespace headroom
