#include "engine/replay/route_walk.h"

#include <limits>
#include <utility>

namespace headroom {
namespace {

// One event may take this many steps, as a DROP DATABASE takes one for each table.
constexpr int64_t kStepsPerEvent = 1 << 20;

class RouteWalk final : public binlog::Visitor {
 public:
  RouteWalk(const binlog::Route& route, RestoredSchema& schema, ReplaySink& sink)
      : route_(route), start_(route.start), schema_(schema), sink_(sink) {}

  int64_t Run(const binlog::Archive& archive, binlog::SegmentReader& reader) try {
    const auto [first, last] = route_.end.chain;
    for (int64_t number = first; number <= last; ++number) {
      const binlog::Segment segment = archive.At(number);
      if (number == first) position_ = segment.from;
      left_ = number == last ? route_.end.transactions : std::numeric_limits<int64_t>::max();
      if (!start_.Covers(segment.to) || segment.obstacle) reader.Read(segment, *this);
      position_ = segment.to;
      sink_.EndSegment(segment);
    }
    return applied_;
  } catch (const Impassable& impassable) {
    const bool by_second = start_.numbering() == binlog::Numbering::kMariadbGtids;
    const Instant before =
        open_.time - (by_second ? std::chrono::seconds(1) : std::chrono::microseconds(1));
    throw Error(
        Reason::kPointOutOfReach,
        "nothing was changed, because the transaction {} has {}. The last reachable time is "
        "{}{}; for a later one, take a dump from after that transaction",
        open_.Display(), impassable.what, FormatInstant(before),
        open_.id ? fmt::format(" (or --before {})", open_.id->Text()) : "");
  }

 private:
  void OnFormat(std::string_view bytes) override { sink_.Format(bytes); }

  bool OnBegin(const binlog::Transaction& transaction) override {
    if (left_-- <= 0) return false;
    open_ = transaction;
    if (open_.id && open_.id->numbering != start_.numbering()) open_.id.reset();
    has_changed_ = false;
    is_past_dump_ = is_past_dump_ || position_.Covers(start_);
    const bool is_in_dump = !is_past_dump_ && (!open_.id || start_.Contains(*open_.id));
    if (!open_.id) return !is_in_dump;
    if (!is_in_dump && start_.numbering() == binlog::Numbering::kMariadbGtids)
      RequireInOrder(*open_.id);
    position_.Add(*open_.id);
    return !is_in_dump;
  }

  // MariaDB's numbers may have holes, so only meeting the dump's own GTID shows that none is
  // missed.
  void RequireInOrder(const binlog::TransactionId& id) const {
    if (position_.Contains(id) || position_.Contradicts(id))
      throw Impassable{"a GTID that is out of order, which gtid_strict_mode prevents"};
    if (!is_past_dump_ && !position_.Covers(start_.Of(id.source)))
      throw Impassable{"a GTID that does not follow the dump's in this log"};
  }

  void OnRows(const binlog::TableMap& table, const binlog::Event& event) override {
    ++events_;
    const bool checked_keys = (binlog::ParseRows(event).flags & binlog::kNoForeignKeyChecks) == 0;
    const binlog::Change change = binlog::ChangeOf(event.type).value_or(binlog::Change::kInsert);
    const auto target = schema_.Place(table.name, change, checked_keys);
    if (!target) return;
    NoteChange();
    sink_.Rows(events_ * kStepsPerEvent, table, *target, event);
  }

  void OnStatement(const binlog::Query& query, const Tokens& tokens,
                   const binlog::Statement& statement) override {
    int64_t step = ++events_ * kStepsPerEvent;
    for (const Definition& definition : schema_.Apply(query, tokens, statement)) {
      NoteChange();
      sink_.Define(step++, query, definition);
    }
  }

  void OnUnsupported(const std::string& what) override { throw Impassable{what}; }

  void NoteChange() { applied_ += std::exchange(has_changed_, true) ? 0 : 1; }

  const binlog::Route& route_;
  const binlog::Position& start_;
  RestoredSchema& schema_;
  ReplaySink& sink_;
  binlog::Position position_;
  bool is_past_dump_ = false;
  int64_t left_ = 0;
  binlog::Transaction open_;
  bool has_changed_ = false;
  int64_t events_ = 0;
  int64_t applied_ = 0;
};

}  // namespace

int64_t WalkRoute(const binlog::Archive& archive, binlog::SegmentReader& reader,
                  const binlog::Route& route, RestoredSchema& schema, ReplaySink& sink) {
  return RouteWalk(route, schema, sink).Run(archive, reader);
}

}  // namespace headroom
