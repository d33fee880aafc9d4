#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/units.h"
#include "engine/sql/client/endpoint.h"
#include "engine/sql/client/sql_error.h"

namespace headroom {

// The longest CREATE statement that a dump takes.
inline constexpr Bytes kLongestDefinition = 64 * kMiB;

// One row of a result. It points into the client library's buffer and dies with the callback.
class Row {
 public:
  Row(const char* const* values, const unsigned long* lengths, size_t size)
      : values_(values), lengths_(lengths), size_(size) {}

  size_t size() const { return size_; }
  bool IsNull(size_t column) const { return values_[column] == nullptr; }
  // NULL reads as "" and as 0.
  std::string_view operator[](size_t column) const { return {values_[column], lengths_[column]}; }
  int64_t Integer(size_t column) const { return ParseInteger((*this)[column]).value_or(0); }

 private:
  const char* const* values_;
  const unsigned long* lengths_;
  size_t size_;
};

// One session. The statements of several threads take turns. Every call throws SqlError, or
// kInterrupted once `stop` is requested, which also ends a call in progress. It never reconnects.
class Connection {
  struct Handle;

 public:
  // Lets another thread keep the connection alive. It may outlive the connection.
  class Keeper {
   public:
    explicit Keeper(const Connection& connection) : handle_(connection.handle_) {}

    bool expired() const { return handle_.expired(); }
    // Pings the server if the connection has been idle for `period`. Returns whether the server has
    // answered on it within that time.
    bool PingIfIdle(std::chrono::steady_clock::duration period) const;

   private:
    std::weak_ptr<Handle> handle_;
  };

  Connection(const Endpoint& endpoint, Bytes max_packet, std::stop_token stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Returns whether it leaves this machine without TLS.
  bool is_exposed() const;

  // Returns the number of rows changed.
  int64_t Execute(std::string_view sql);

  // Runs text that may hold several statements, as the mysql client does, and drops their results.
  // Returns the number of rows that they changed.
  int64_t ExecuteAll(std::string_view sql);
  // Returns whether the last statement left a transaction open.
  bool InTransaction() const;

  // Streams the result. If `on_row` throws, the connection is closed, not drained.
  void Query(std::string_view sql, const std::function<void(const Row&)>& on_row);

  // Returns the first row of a small result, or an empty vector if there is none.
  std::vector<std::string> FirstRow(std::string_view sql);
  // Does the same for a SHOW CREATE, whose row may be larger than the session accepts otherwise.
  std::vector<std::string> Definition(std::string_view sql);
  // Returns the first row's last column as an integer, or 0. That suits SHOW STATUS as well as
  // SELECT.
  int64_t Integer(std::string_view sql);
  // Returns each row's value in the first column whose name begins with `start`. It is for a result
  // whose layout varies.
  std::vector<std::optional<std::string>> ColumnNamed(std::string_view sql, std::string_view start);

  // Runs LOAD DATA LOCAL on the blocks that `next` returns, up to an empty one. No file is ever
  // read, whatever the server asks for.
  int64_t LoadData(std::string_view sql, const std::function<std::string_view()>& next);

  // Passes each event of the binary log from that place on to `on_event`, until that returns false.
  // At the log's end it waits for more, under `replica_id`, or returns if that is 0. Afterwards the
  // connection is closed.
  void ReadBinlog(const std::string& file, uint32_t offset, uint32_t replica_id,
                  const std::function<bool(std::string_view)>& on_event);

  // Returns the number of warnings that the last statement gave.
  int64_t WarningCount() const { return warnings_; }

  // Returns how many rows the last statement, an INSERT of several, said were duplicates.
  int64_t DuplicateCount();

  // Returns the shortest time in which the server has answered a statement.
  std::chrono::microseconds round_trip() const { return round_trip_; }

  // Sets whether each statement that ends counts as progress of the job.
  void CountAsWork(bool counts) { counts_as_work_ = counts; }

 private:
  friend class StreamedStatement;
  class StatementGuard;

  // Returns `sql`, or a copy in `room` with the endpoint's label before it.
  std::string_view Labelled(std::string_view sql, std::string& room) const;
  // The caller has its turn for these three.
  void Send(std::string_view sql);
  void Stream(std::string_view sql, const std::function<void(const Row&)>& on_row);
  void Fetch(const std::function<void(const Row&)>& on_row);
  [[noreturn]] void Fail();
  [[noreturn]] void Fail(unsigned code, std::string_view text, std::string_view sql_state);

  std::stop_token stop_;
  std::shared_ptr<Handle> handle_;
  std::string comment_;
  Bytes max_packet_;
  bool takes_several_ = false;
  std::atomic<bool> counts_as_work_ = false;
  std::atomic<int64_t> changed_rows_ = 0;
  std::atomic<int64_t> warnings_ = 0;
  std::atomic<std::chrono::microseconds> round_trip_{std::chrono::seconds(1)};
};

// A prepared statement whose parameters are sent in pieces, so that the client never holds a whole
// value. It runs once.
class StreamedStatement {
 public:
  // `streamed` says of each parameter whether it is a string that may be large. The others are
  // collected here and sent as text.
  StreamedStatement(Connection& connection, std::string_view sql, std::vector<bool> streamed);
  ~StreamedStatement();

  void Append(size_t parameter, std::string_view piece);
  void SetNull(size_t parameter);
  int64_t Execute();

 private:
  struct State;

  [[noreturn]] void Fail();

  Connection& connection_;
  std::unique_ptr<State> state_;
};

}  // namespace headroom
