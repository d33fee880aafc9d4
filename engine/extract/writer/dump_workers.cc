#include "engine/extract/writer/dump_workers.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/extract/copies/copy_plan.h"
#include "engine/extract/snapshot/locked_snapshot.h"

namespace headroom {
namespace {

size_t CountReaders(const Attempt& attempt, const Snapshot& snapshot) {
  const std::optional<Bytes> rate = attempt.request().pace.throttle.bytes_per_second;
  if (!rate || snapshot.locks == nullptr) return snapshot.sessions.size();
  return std::min<size_t>(snapshot.sessions.size(), std::max<Bytes>(*rate / kLeastReaderRate, 1));
}

}  // namespace

// With no lock to give back, the largest table goes first, so that none is left to run alone.
DumpWorkers::DumpWorkers(Attempt& attempt, ServerLink& link, Storage& storage, Snapshot snapshot,
                         const std::vector<Table>& tables)
    : attempt_(attempt),
      link_(link),
      locks_(snapshot.locks),
      frozen_(std::move(snapshot.frozen)),
      in_transactions_(locks_ != nullptr && snapshot.method != Consistency::kNone),
      readers_left_(CountReaders(attempt, snapshot)),
      order_(ReadingOrder(tables)),
      ranks_(tables.size()),
      pool_(attempt.NewPool(std::max(static_cast<int>(readers_left_), 1))),
      sees_history_(in_transactions_) {
  if (locks_ == nullptr) std::ranges::reverse(order_);
  for (size_t rank = 0; rank < order_.size(); ++rank) ranks_[order_[rank]] = rank;
  snapshot.sessions.resize(readers_left_);
  for (auto& session : snapshot.sessions)
    readers_.emplace_back(attempt, storage, std::move(session));
  if (snapshot.holder) holder_.emplace(attempt, storage, std::move(snapshot.holder));
  if (!attempt.request().dump.drop_orphans) return;
  for (const DumpWorker& reader : readers_)
    BoundSubqueries(reader.session->connection(), link.traits());
  if (holder_) BoundSubqueries(holder_->session->connection(), link.traits());
}

// The pool's units are only turns. Which step a reader runs is chosen when it takes one.
void DumpWorkers::Submit(size_t table, Step step) {
  steps_.Push(ranks_[table], std::move(step));
  if (readers_left_ > 0) pool_.Submit([this](int worker) { Read(readers_[worker]); });
}

void DumpWorkers::Finish(size_t table) {
  if (frozen_) frozen_->Finish(table);
  if (locks_ != nullptr) locks_->tables().Finish(table);
}

void DumpWorkers::Run() {
  if (holder_) pool_.Accompany([this] { RunHolder(); });
  link_.Run(pool_, Work::kReading, [this] { ReportHistory(); });
  if (!steps_.AwaitAll({})) ThrowIfStopped(attempt_.stop());
  if (locks_ != nullptr) locks_->ReleaseAll();
}

// A reader that has a table's lock can go on with it even once DDL waits.
void DumpWorkers::Read(DumpWorker& reader) {
  if (!reader.session) return;
  std::optional<Entry> entry =
      steps_.TakeFirst([&](size_t rank) { return !IsWanted(order_[rank]); });
  while (entry) {
    const size_t table = order_[entry->rank];
    const auto put_back = [&] {
      steps_.Push(entry->rank, std::move(entry->step));
      steps_.Done();
    };
    try {
      entry->step(reader);
    } catch (const TableIsBusy& busy) {
      if (locks_ == nullptr) throw Error(busy.cause);
      locks_->tables().Want(table);
      put_back();
      break;
    } catch (const WorkerLost&) {
      put_back();
      if (--readers_left_ == 0 && holder_) return;
      throw;
    }
    steps_.Done();
    entry = in_transactions_ && IsWanted(table) ? steps_.Take(entry->rank) : std::nullopt;
  }
  if (!in_transactions_) return;
  try {
    reader.session->connection().Execute(fmt::format("ROLLBACK TO {}", kReaderSavepoint));
  } catch (const SqlError& error) {
    if (!error.ended_connection()) throw;
    reader.session.reset();
    if (--readers_left_ > 0) throw WorkerLost{std::current_exception()};
  }
}

void DumpWorkers::RunHolder() {
  constexpr std::chrono::milliseconds kIdlePeriod(20);
  if (const std::optional<size_t> busy = locks_->FinishHandOver()) locks_->GiveWay(*busy);
  for (bool is_idle = false; !steps_.AwaitAll(is_idle ? kIdlePeriod : kIdlePeriod.zero());) {
    if (attempt_.stop().stop_requested()) return;  // A reader can tell where it was stopped.
    locks_->ReleaseFinished();
    const std::optional<Entry> entry = TakeForHolder();
    is_idle = !entry;
    if (is_idle) continue;
    try {
      entry->step(*holder_);
    } catch (const TableIsBusy& busy) {
      throw Error(busy.cause);
    } catch (const WorkerLost& loss) {
      std::rethrow_exception(loss.cause);
    }
    locks_->WasRead(order_[entry->rank]);
    steps_.Done();
  }
}

std::optional<DumpWorkers::Entry> DumpWorkers::TakeForHolder() {
  for (const size_t table : locks_->tables().Wanted()) {
    if (std::optional<Entry> entry = steps_.Take(ranks_[table])) return entry;
  }
  return readers_left_ > 0 ? std::nullopt : steps_.TakeFirst([](size_t) { return true; });
}

// While a snapshot is open, the server must keep the undo records of every later transaction.
void DumpWorkers::ReportHistory() {
  if (!sees_history_) return;
  try {
    const int64_t length = link_.dialect().ReadHistoryLength(link_.control()).value_or(0);
    if (!first_history_length_) first_history_length_ = length;
    // What was there at first is purged meanwhile.
    first_history_length_ = std::min(*first_history_length_, length);
    attempt_.tracker().SetHistoryGrowth(length - *first_history_length_);
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    sees_history_ = false;
  }
}

}  // namespace headroom
