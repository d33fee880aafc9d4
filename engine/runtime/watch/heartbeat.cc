#include "engine/runtime/watch/heartbeat.h"

#include "engine/base/clock.h"

namespace headroom {
namespace {

constexpr std::chrono::seconds kPingPeriod(2);
constexpr int kServerSilence = 30;  // In seconds.

// This is the test for when every session is busy. A prompt refusal is an answer too.
bool AnswersLogin(const Server& server, const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  try {
    server.ProbeLogin(stop);
    return true;
  } catch (const Error&) {
    return std::chrono::steady_clock::now() - start < kPingPeriod;
  }
}

}  // namespace

// The timer counts its own ticks, so that a pause of this process is not held against the server.
Heartbeat::Heartbeat(const Server& server, std::function<void(const Error&)> on_silence)
    : timer_([this, on_silence = std::move(on_silence)](const std::stop_token& stop) {
        while (Sleep(std::chrono::seconds(1), stop)) {
          if (++silent_seconds_ < kServerSilence) continue;
          on_silence(Error(Reason::kServerLost,
                           "the server has not answered for {} s, even to a ping; check that it is "
                           "not frozen or short of memory",
                           kServerSilence));
          return;
        }
      }),
      pinger_([this, &server](const std::stop_token& stop) {
        while (Sleep(kPingPeriod, stop)) {
          const bool may_log_in = silent_seconds_ >= kServerSilence / 3;
          if (server.PingIdleSessions(kPingPeriod) || (may_log_in && AnswersLogin(server, stop))) {
            silent_seconds_ = 0;
          }
        }
      }) {}

}  // namespace headroom
