#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string_view>

#include "engine/base/units.h"

namespace headroom {

// The server memory that a statement may take.
struct Cost {
  enum class Kind {
    kNarrow,
    kLong,     // It handles a row over the buffer's size, which adds little to a session's cost.
    kWide,     // It handles a row of known, large size.
    kUnknown,  // It may meet such a row; `bytes` is only an upper guess.
  };

  Bytes bytes = 0;
  Kind kind = Kind::kNarrow;
  Bytes retained = 0;  // The part of `bytes` that may outlast the statement.
  Bytes needed = 0;    // The part that must really be free, even if the statement runs alone.
  // Whether it leaves work to the server's background, which must have time to catch up.
  bool rests = false;

  bool MayBeWide() const { return kind == Kind::kWide || kind == Kind::kUnknown; }
};

// The server's memory limit minus its use.
struct FreeMemory {
  Bytes warm = 0;  // The free memory once the server's buffers are full. It errs on the safe side.
  Bytes now = 0;
};

// The gate that every statement which moves or samples data passes, in order of arrival, except
// that a narrow one passes those that wait for another wide row. It keeps the sum of their costs
// within the server's room. A worker that waits here is parked.
//
// A statement that is larger than the room runs alone. So the job goes on with one worker however
// little room is left, except that a wide row waits until the server really has the memory free. If
// only other clients' load keeps it from fitting the safe estimate, it first waits a while for that
// load to pass.
class Admission {
 public:
  struct Options {
    Bytes room = 0;
    bool one_wide_at_a_time = false;
    Bytes idle_free = 0;  // FreeMemory::warm of the idle server.
    // This wait is spent only once.
    std::chrono::milliseconds short_patience = std::chrono::seconds(20);
    std::chrono::milliseconds patience = std::chrono::minutes(10);
  };

  // Holds a statement's cost until it is destroyed. That waits out the statement's rest first.
  using Ticket = std::shared_ptr<void>;

  explicit Admission(const Options& options) : options_(options) {}

  // Blocks until the statement may run. Throws kInterrupted on `stop`, or when patience runs out. A
  // thread may hold only one ticket.
  [[nodiscard]] Ticket Admit(const Cost& cost, const std::stop_token& stop);

  void SetRoom(Bytes room);
  void SetFreeMemory(FreeMemory free);
  // Sets the memory that a session was measured to take beyond its charge. Every later statement is
  // charged for it.
  void SetSurcharge(Bytes surcharge);

  // Sets the memory that sessions have retained so far, which is lost to the room. It never falls.
  void SetRetained(Bytes retained);

  // Returns how many statements of that cost may run together now, which is at least 1.
  int Slots(Bytes cost) const;

  // Returns the memory that is charged to the running statements and the sessions.
  Bytes charged() const;
  // Returns the largest cost of any statement so far.
  Bytes largest_cost() const;
  int64_t finished() const;

  // Returns why the first in line waits: "ServerMemory", "WideRowLane", or "" if nobody does.
  std::string_view WaitingFor() const;
  // Returns whether none of our statements runs, and the first in line waits for others' load to
  // pass.
  bool YieldsToOthers() const;

 private:
  // The caller of these must hold the mutex.
  Bytes Capacity() const;
  Bytes ChargeOf(const Cost& cost) const;
  bool LaneIsTaken(const Cost& cost) const;
  bool MayRun(const Cost& cost) const;

  void Release(Bytes charge, bool wide);

  Options options_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Cost> line_;
  FreeMemory free_{Bytes{1} << 60, Bytes{1} << 60};
  bool waited_in_vain_ = false;
  Bytes surcharge_ = 0;
  Bytes largest_cost_ = 0;
  int64_t finished_ = 0;
  Bytes reserved_ = 0;
  Bytes retained_ = 0;
  int running_wide_ = 0;
};

}  // namespace headroom
