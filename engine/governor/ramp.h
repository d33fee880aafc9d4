#pragma once

// These decide how one kind of work widens from one session to many. They do no I/O.

#include <chrono>
#include <cstdint>

#include "engine/base/units.h"

namespace headroom {

// Tracks how many sessions may work. The number doubles each time the last step has been measured.
class Ramp {
 public:
  using Clock = std::chrono::steady_clock;

  // The number of statements finished since the job began, and the time of that count.
  struct Moment {
    int64_t statements = 0;
    Clock::time_point time;
  };

  // A step has shown its cost once a statement has ended under it, or has run for `patience`.
  Ramp(int most, Clock::duration patience, Moment start)
      : most_(most), patience_(patience), last_(start) {}

  int width() const { return width_; }
  bool done() const { return width_ >= most_; }

  // Returns whether it is time to measure the server, and then to call Step().
  bool IsDue(Moment now) const;
  // Takes the next step. `affordable` is how many sessions the measurement leaves room for. If
  // fewer than are working now, the width falls to that number and then widens in steps again.
  void Step(int affordable, Moment now);

 private:
  int most_;
  Clock::duration patience_;
  Moment last_;
  int width_ = 1;
};

// Returns what one session may yet add to the server's caches, assuming that the `left` units are
// like the `done` ones, which added `growth`. The cache's size in `entries` bounds the result.
Bytes GrowthToCome(Bytes growth, int64_t done, int64_t left, int64_t entries);

}  // namespace headroom
