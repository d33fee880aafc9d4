#include "engine/load/loader/lanes.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace headroom {
namespace {

// Each failure has the input read again up to its place.
constexpr int kMostFailures = 4;

constexpr const char* kRowLockTimeout = "innodb_lock_wait_timeout";

}  // namespace

Lanes::~Lanes() {
  running_.clear();
  loaders_.CloseFrom(1);
}

bool Lanes::MayRun(int64_t position) const {
  return most_ > 1 && failures_.count < kMostFailures && position >= failures_.through;
}

int Lanes::AwaitIdle() {
  const auto has_ended = [](const Running& piece) {
    return piece.ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  while (!running_.empty() &&
         (std::ssize(running_) >= std::min(most_, link_.width()) || has_ended(running_.front())))
    FinishOldest();
  int lane = 0;
  while (std::ranges::count(running_, lane, &Running::lane) > 0) ++lane;
  try {
    loaders_.At(lane).session();
    return lane;
  } catch (const TooManyConnections&) {
    if (lane == 0) throw;
  }
  most_ = lane;
  Drain();
  return 0;
}

// Pieces are admitted in their order, since a later one holds its room until the earlier commit.
void Lanes::Start(int lane, Piece piece) {
  Admission::Ticket ticket;
  const int wanted = lane;
  try {
    ticket = loaders_.At(lane).session().Admit(piece.cost);
  } catch (const WorkerLost&) {
    Drain();
    lane = 0;
    loaders_.At(lane).session().MakeIndispensable();
    ticket = loaders_.At(lane).session().Admit(piece.cost);
  }
  std::shared_future<void> before;
  if (!running_.empty()) before = running_.back().committed;
  std::promise<void> committed;
  Running running{lane, piece.end, committed.get_future().share(), {}, std::move(piece.on_done)};
  running.ended = std::async(
      std::launch::async, [this, lane, before, piece = std::move(piece), ticket = std::move(ticket),
                           committed = std::move(committed)]() mutable {
        try {
          Load(lane, piece, [&] {
            if (before.valid()) before.get();
          });
        } catch (...) {
          loaders_.At(lane).CloseSession();
          ticket.reset();
          committed.set_exception(std::current_exception());
          throw;
        }
        ticket.reset();
        committed.set_value();
        if (piece.afterwards) piece.afterwards(lane);
      });
  running_.push_back(std::move(running));
  if (lane != wanted) Drain();  // The piece may be in the other lane's buffers.
}

// If two pieces have the same key, the earlier may wait for the later one's row, which waits for
// its turn. The server cannot see that deadlock.
void Lanes::Load(int lane, const Piece& piece, const AwaitTurn& await_turn) {
  Connection& connection = loaders_.At(lane).connection();
  const bool is_brief = !link_.server().IsSetByUser(kRowLockTimeout) &&
                        TrySet(connection, fmt::format("{} = 3", kRowLockTimeout));
  piece.load(lane, await_turn);
  await_turn();
  if (is_brief) connection.Execute(fmt::format("SET SESSION {} = DEFAULT", kRowLockTimeout));
}

void Lanes::AwaitCommits() const {
  if (!running_.empty()) running_.back().committed.wait();
}

void Lanes::Drain() {
  while (!running_.empty()) FinishOldest();
}

void Lanes::FinishOldest() {
  const int64_t begun = running_.back().end;
  Running oldest = std::move(running_.front());
  running_.pop_front();
  try {
    try {
      oldest.ended.get();
    } catch (...) {
      running_.clear();
      throw;
    }
    oldest.on_done();
    return;
  } catch (const Error& error) {
    if (error.reason() == Reason::kInterrupted || error.reason() == Reason::kServerLost) throw;
    spdlog::debug("A piece is sent again on one session, after {}", NameOf(error.reason()));
  } catch (const CheckpointMoved&) {
    spdlog::debug("A piece is sent again on one session, since the checkpoint has moved");
  } catch (const LoadDataRefused&) {
    spdlog::debug("A piece is sent again on one session, since LOAD DATA was refused");
  }
  failures_ = {failures_.count + 1, begun};
  throw StartAgain{};
}

}  // namespace headroom
