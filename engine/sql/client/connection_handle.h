#pragma once

// Connection's private state, shared with StreamedStatement. Nothing else includes this.

#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <exception>
#include <mutex>

#include "engine/base/pulse.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/client/login.h"

namespace headroom {

// Ends a connection from any thread. It keeps a descriptor of its own, because the library closes
// its one on an error, and the number may then be reused.
class SocketSwitch {
 public:
  explicit SocketSwitch(int socket) : socket_(dup(socket)) {}
  ~SocketSwitch() { close(socket_); }
  SocketSwitch(const SocketSwitch&) = delete;
  SocketSwitch& operator=(const SocketSwitch&) = delete;

  void Cut() const { shutdown(socket_, SHUT_RDWR); }

 private:
  int socket_;
};

// The state of a LOAD DATA LOCAL in progress.
struct InfileFeed {
  const std::function<std::string_view()>* next = nullptr;
  std::string_view block;
  std::exception_ptr failure;
};

struct Connection::Handle {
  Handle(MysqlHandle logged_in, const std::stop_token& stop)
      : mysql(std::move(logged_in)),
        socket(SocketOf(mysql.get())),
        on_stop(stop, [this] { socket.Cut(); }) {}

  MysqlHandle mysql;
  SocketSwitch socket;
  std::stop_callback<std::function<void()>> on_stop;
  InfileFeed feed;
  std::mutex busy;  // The owner's statement or a keep-alive ping holds it.
  std::atomic<std::chrono::steady_clock::time_point> last_answer = std::chrono::steady_clock::now();
};

// Keeps pings off the connection during one statement, and then saves what a ping would overwrite.
class Connection::StatementGuard {
 public:
  explicit StatementGuard(Connection& connection)
      : connection_(connection), lock_(connection.handle_->busy) {}
  StatementGuard(const StatementGuard&) = delete;
  StatementGuard& operator=(const StatementGuard&) = delete;
  ~StatementGuard() {
    Handle& handle = *connection_.handle_;
    connection_.changed_rows_ = static_cast<int64_t>(mysql_affected_rows(handle.mysql.get()));
    connection_.warnings_ = mysql_warning_count(handle.mysql.get());
    handle.last_answer = std::chrono::steady_clock::now();
    if (connection_.counts_as_work_) Pulse();
  }

 private:
  Connection& connection_;
  std::scoped_lock<std::mutex> lock_;
};

}  // namespace headroom
