#pragma once

#include <chrono>
#include <cstdint>

namespace headroom {

// How fast one session creates small tables, on a server with no processor to spare. InnoDB's two
// log threads spin once the server is busy and its log is flushed over 1,000 times a second, which
// about 70 tables do. So where one session is faster than that, more are slower, and cost the
// server twice the CPU. Going back to one does not end the spinning.
class CreationPace {
 public:
  using Duration = std::chrono::duration<double>;

  void Add(int64_t tables, Duration time) {
    tables_ += tables;
    time_ += time;
  }

  // Returns whether the session waits so much, for the disk or the network, that more would gain.
  bool ShouldWiden() const {
    constexpr double kTablesPerSecond = 80;
    return time_ > std::chrono::seconds(1) &&
           static_cast<double>(tables_) < kTablesPerSecond * time_.count();
  }

 private:
  int64_t tables_ = 0;
  Duration time_{};
};

}  // namespace headroom
