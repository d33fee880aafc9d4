#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "engine/sql/server.h"

namespace headroom {

// Keeps a job's idle sessions alive, and notices a server that has stopped answering. A statement
// may rightly take hours, and a frozen server's kernel still answers TCP, so no timeout could tell.
class Heartbeat {
 public:
  // `on_silence` is called at most once, on another thread. It must end the job's connections.
  Heartbeat(const Server& server, std::function<void(const Error&)> on_silence);

 private:
  std::atomic<int> silent_seconds_ = 0;
  std::jthread timer_;
  std::jthread pinger_;  // It blocks while the server is silent, so it cannot keep the time.
};

}  // namespace headroom
