#pragma once

#include <deque>
#include <functional>
#include <future>

#include "engine/load/loader/loaders.h"

namespace headroom {

// What went wrong in the lanes of one input. It outlasts them.
struct LaneFailures {
  int count = 0;
  int64_t through = 0;  // The last of them had begun the input up to this position.
};

// Lets several sessions load an input that only one thread can read. Each lane is a loader, which
// sends one piece of the input at a time. The pieces commit in their order, so one position still
// says what is in.
//
// A piece that fails rolls back, and so does every later one. A call then throws StartAgain, and
// MayRun() has that part of the input loaded on one session. So an error is that of a load without
// lanes, and a piece never fails for a later one's sake.
//
// Only the reading thread may call it, from a unit of a pool that ServerLink::Run() governs.
class Lanes {
 public:
  using AwaitTurn = std::function<void()>;

  struct Piece {
    int64_t end = 0;  // The position after it.
    Cost cost;
    // It runs on a thread of its own, and must call `await_turn` before it commits.
    std::function<void(int lane, const AwaitTurn& await_turn)> load;
    // It follows on that thread, outside the admission. It may be empty.
    std::function<void(int lane)> afterwards;
    std::function<void()> on_done;  // It runs on the reading thread, in the pieces' order.
  };

  Lanes(ServerLink& link, Loaders& loaders, LaneFailures& failures)
      : link_(link), loaders_(loaders), failures_(failures), most_(link.plan().threads) {}
  Lanes(const Lanes&) = delete;
  Lanes& operator=(const Lanes&) = delete;
  // Waits for the pieces, and closes every loader but the first.
  ~Lanes();

  // Returns whether the input after that position may go to a lane.
  bool MayRun(int64_t position) const;

  // Returns a lane that has no piece, once the server has room for one more.
  int AwaitIdle();
  // Starts the piece on that lane or, if its session may take on no more memory, on the first.
  void Start(int lane, Piece piece);
  // Returns once every piece has committed or failed. What follows a commit may still be running.
  void AwaitCommits() const;
  // Returns once every piece is done. The first loader is then free for other work.
  void Drain();

 private:
  struct Running {
    int lane;
    int64_t end;
    std::shared_future<void> committed;
    std::future<void> ended;
    std::function<void()> on_done;
  };

  void Load(int lane, const Piece& piece, const AwaitTurn& await_turn);
  void FinishOldest();

  ServerLink& link_;
  Loaders& loaders_;
  LaneFailures& failures_;
  int most_;
  std::deque<Running> running_;
};

}  // namespace headroom
