#include "jobs/commands/stop_signals.h"

#include <csignal>
#include <cstdlib>
#include <thread>

#include "jobs/protocol/messages.h"

namespace headroom {

std::stop_token StopOnSignals() {
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, and says why.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, stays ignored.
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const std::stop_source stop;
  std::thread([signals, stop] {
    int signal = 0;
    sigwait(&signals, &signal);
    stop.request_stop();
    sigwait(&signals, &signal);
    std::_Exit(kExitRetry);
  }).detach();
  return stop.get_token();
}

}  // namespace headroom
