#pragma once

// How one kind of work widens from one session. Pure.

#include <chrono>
#include <cstdint>

#include "engine/base/units.h"

namespace headroom {

// The sessions that may work. It doubles each time the last step has been measured.
class Ramp {
 public:
  using Clock = std::chrono::steady_clock;

  // What the work has got through since the job began.
  struct Moment {
    int64_t statements = 0;
    Clock::time_point time;
  };

  // A step has shown its cost once a statement has ended under it, or has run for `patience`.
  Ramp(int most, Clock::duration patience, Moment start)
      : most_(most), patience_(patience), last_(start) {}

  int width() const { return width_; }
  bool done() const { return width_ >= most_; }

  // Whether it is time to measure the server, and then to call Step().
  bool IsDue(Moment now) const;
  // `affordable` is how many sessions that measurement leaves room for. If that is fewer than work
  // now, it falls back to them, and widens in steps again.
  void Step(int affordable, Moment now);

 private:
  int most_;
  Clock::duration patience_;
  Moment last_;
  int width_ = 1;
};

// What one session may yet add to the server's caches, if the units that are left are like those
// that are `done`, which left `growth` behind. A cache of `entries` bounds it.
Bytes GrowthToCome(Bytes growth, int64_t done, int64_t left, int64_t entries);

}  // namespace headroom
