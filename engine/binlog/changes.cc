#include "engine/binlog/changes.h"

#include <algorithm>
#include <map>
#include <utility>

namespace headroom::binlog {
namespace {

class ChangeLister final : public Visitor {
 public:
  ChangeLister(const ChangeQuery& query, const std::function<void(const TableChange&)>& take)
      : query_(query), take_(take) {}

  bool OnBegin(const Transaction& transaction) override {
    transaction_ = transaction;
    is_unsupported_ = false;
    return transaction.time >= query_.since.value_or(Instant::min()) &&
           transaction.time <= query_.until.value_or(Instant::max());
  }

  void OnRows(const TableMap& table, const Event& rows) override {
    if (!query_.tables.Matches(table.name)) return;
    const Change change = ChangeOf(rows.type).value_or(Change::kInsert);
    counts_[table.name].at(static_cast<size_t>(change)) += CountRows(rows, table);
  }

  void OnStatement(const Query& /*query*/, const Tokens& /*tokens*/,
                   const Statement& statement) override {
    for (const auto& [name, at] : statement.names) {
      if (statement.is_database ? query_.tables.MayMatch(name.database)
                                : query_.tables.Matches(name))
        take_({transaction_,
               statement.is_database ? name.database : name.Display(),
               {},
               statement.what});
    }
  }

  void OnUnsupported(const std::string& what) override {
    if (!std::exchange(is_unsupported_, true)) take_({transaction_, "", {}, what, true});
  }

  void OnEnd(const Transaction& transaction) override {
    for (const auto& [name, rows] : counts_) take_({transaction, name.Display(), rows});
    counts_.clear();
  }

 private:
  const ChangeQuery& query_;
  const std::function<void(const TableChange&)>& take_;
  Transaction transaction_;
  bool is_unsupported_ = false;
  std::map<TableName, std::array<int64_t, 3>> counts_;
};

}  // namespace

void ListChanges(const Archive& archive, SegmentReader& reader, const ChangeQuery& query,
                 const std::function<void(const TableChange&)>& take,
                 const std::function<void(const std::string& why)>& on_gap) {
  // A transaction's time may be earlier than that of one before it, by as long as it ran.
  constexpr std::chrono::hours kLongestDisorder(1);
  ChangeLister lister(query, take);
  std::vector<Chain> chains = archive.Chains();
  std::ranges::reverse(chains);
  for (const Chain& chain : chains) {
    const int64_t first = archive.Search(chain, [&](const Segment& segment) {
      return segment.latest >= query.since.value_or(Instant::min());
    });
    for (int64_t number = first; number <= chain.last; ++number) {
      const Segment segment = archive.At(number);
      if (query.until && segment.since > *query.until + kLongestDisorder) break;
      if (number == segment.chain && !segment.gap.empty()) on_gap(segment.gap);
      reader.Read(segment, lister);
    }
  }
}

}  // namespace headroom::binlog
