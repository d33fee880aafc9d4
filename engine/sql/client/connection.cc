#include "engine/sql/client/connection.h"

#include <errmsg.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "engine/base/clock.h"
#include "engine/sql/client/connection_handle.h"

namespace headroom {
namespace {

int OpenFeed(void** feed, const char* /*file*/, void* user_data) {
  *feed = user_data;
  return static_cast<InfileFeed*>(user_data)->next == nullptr ? 1 : 0;
}

// This is called from C, so an exception is kept for LoadData() to throw.
int ReadFeed(void* state, char* out, unsigned capacity) {
  auto& feed = *static_cast<InfileFeed*>(state);
  try {
    if (feed.block.empty()) feed.block = (*feed.next)();
    const size_t copied = feed.block.copy(out, capacity);
    feed.block.remove_prefix(copied);
    return static_cast<int>(copied);
  } catch (...) {
    feed.failure = std::current_exception();
    return -1;
  }
}

void CloseFeed(void* /*state*/) {}

int DescribeFeedError(void* /*state*/, char* out, unsigned capacity) {
  *fmt::format_to_n(out, capacity - 1, "the server asked for a file; none is ever sent").out = '\0';
  return CR_UNKNOWN_ERROR;
}

// A file may give a resource any name, and none may end the comment.
std::string CommentFor(std::string label) {
  const auto is_odd = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) == 0 && !Contains(" ./-", {&c, 1});
  };
  std::ranges::replace_if(label, is_odd, '_');
  return label.empty() ? "" : fmt::format("/* headroom {} */ ", label);
}

}  // namespace

bool Connection::Keeper::PingIfIdle(std::chrono::steady_clock::duration period) const {
  const std::shared_ptr<Handle> handle = handle_.lock();
  if (!handle) return false;
  if (std::chrono::steady_clock::now() - handle->last_answer.load() < period) return true;
  const std::unique_lock lock(handle->busy, std::try_to_lock);
  if (!lock || mysql_ping(handle->mysql.get()) != 0) return false;  // Its owner will find out.
  handle->last_answer = std::chrono::steady_clock::now();
  return true;
}

Connection::Connection(const Endpoint& endpoint, Bytes max_packet, std::stop_token stop)
    : stop_(std::move(stop)),
      handle_(std::make_shared<Handle>(Login(endpoint, max_packet), stop_)),
      comment_(CommentFor(endpoint.label)),
      max_packet_(max_packet) {
  mysql_set_local_infile_handler(handle_->mysql.get(), OpenFeed, ReadFeed, CloseFeed,
                                 DescribeFeedError, &handle_->feed);
}

bool Connection::is_exposed() const { return IsExposed(handle_->mysql.get()); }

// A ping that the server does not answer must not keep the session open.
Connection::~Connection() {
  const std::unique_lock lock(handle_->busy, std::try_to_lock);
  if (!lock) handle_->socket.Cut();
}

int64_t Connection::Execute(std::string_view sql) {
  Query(sql, [](const Row&) {});
  return changed_rows_;
}

int64_t Connection::ExecuteAll(std::string_view sql) {
  const StatementGuard turn(*this);
  MYSQL* mysql = handle_->mysql.get();
  if (!std::exchange(takes_several_, true) &&
      mysql_set_server_option(mysql, MYSQL_OPTION_MULTI_STATEMENTS_ON) != 0)
    Fail();
  Send(sql);
  for (int64_t changed = 0;;) {
    if (mysql_field_count(mysql) == 0) changed += static_cast<int64_t>(mysql_affected_rows(mysql));
    Fetch([](const Row&) {});
    if (mysql_more_results(mysql) == 0) return changed;
    if (mysql_next_result(mysql) > 0) Fail();
  }
}

bool Connection::InTransaction() const {
  const std::scoped_lock turn(handle_->busy);
  return (handle_->mysql->server_status & SERVER_STATUS_IN_TRANS) != 0;
}

void Connection::Query(std::string_view sql, const std::function<void(const Row&)>& on_row) {
  const StatementGuard turn(*this);
  Stream(sql, on_row);
}

void Connection::Stream(std::string_view sql, const std::function<void(const Row&)>& on_row) {
  Send(sql);
  Fetch(on_row);
}

void Connection::Fetch(const std::function<void(const Row&)>& on_row) {
  MYSQL* mysql = handle_->mysql.get();
  const size_t columns = mysql_field_count(mysql);
  if (columns == 0) return;
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(mysql_use_result(mysql),
                                                                        &mysql_free_result);
  if (!result) Fail();
  try {
    while (MYSQL_ROW values = mysql_fetch_row(result.get())) {
      on_row(Row(values, mysql_fetch_lengths(result.get()), columns));
    }
  } catch (...) {
    handle_->socket.Cut();
    throw;
  }
  // An error can follow any number of rows.
  if (mysql_errno(mysql) != 0) Fail();
}

std::vector<std::string> Connection::FirstRow(std::string_view sql) {
  std::vector<std::string> first;
  Query(sql, [&](const Row& row) {
    for (size_t i = first.size(); i < row.size(); ++i) first.emplace_back(row[i]);
  });
  return first;
}

std::vector<std::string> Connection::Definition(std::string_view sql) {
  const StatementGuard turn(*this);
  // Neither library has an option that changes the limit of an open session.
  unsigned long& limit = handle_->mysql->net.max_packet_size;
  const auto restore = [&limit, before = limit](void*) { limit = before; };
  const std::unique_ptr<void, decltype(restore)> raised(&limit, restore);
  limit = kLongestDefinition;
  std::vector<std::string> first;
  Stream(sql, [&](const Row& row) {
    for (size_t i = first.size(); i < row.size(); ++i) first.emplace_back(row[i]);
  });
  return first;
}

int64_t Connection::Integer(std::string_view sql) {
  const std::vector<std::string> row = FirstRow(sql);
  return row.empty() ? 0 : ParseInteger(row.back()).value_or(0);
}

std::vector<std::optional<std::string>> Connection::ColumnNamed(std::string_view sql,
                                                                std::string_view start) {
  const StatementGuard turn(*this);
  Send(sql);
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(
      mysql_store_result(handle_->mysql.get()), &mysql_free_result);
  if (!result) Fail();
  std::vector<std::optional<std::string>> values;
  for (unsigned column = 0; column < mysql_num_fields(result.get()); ++column) {
    if (!std::string_view(mysql_fetch_field_direct(result.get(), column)->name).starts_with(start))
      continue;
    while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
      values.push_back(row[column] == nullptr ? std::nullopt
                                              : std::optional<std::string>(row[column]));
    }
    break;
  }
  return values;
}

int64_t Connection::LoadData(std::string_view sql, const std::function<std::string_view()>& next) {
  const StatementGuard turn(*this);
  MYSQL* mysql = handle_->mysql.get();
  handle_->feed = {.next = &next};
  std::string room;
  sql = Labelled(sql, room);
  const bool failed = mysql_real_query(mysql, sql.data(), sql.size()) != 0;
  const InfileFeed feed = std::exchange(handle_->feed, {});
  if (feed.failure) {
    // The server saw a clean end of data. Closing the connection makes it roll that back.
    handle_->socket.Cut();
    std::rethrow_exception(feed.failure);
  }
  if (failed) Fail();
  return static_cast<int64_t>(mysql_affected_rows(mysql));
}

void Connection::ReadBinlog(const std::string& file, uint32_t offset, uint32_t replica_id,
                            const std::function<bool(std::string_view)>& on_event) {
  const StatementGuard turn(*this);
  const auto cut = [this](void*) { handle_->socket.Cut(); };
  const std::unique_ptr<void, decltype(cut)> closer(this, cut);
  if (!DumpBinlog(handle_->mysql.get(), file, offset, replica_id, on_event)) Fail();
}

int64_t Connection::DuplicateCount() {
  const char* info = mysql_info(handle_->mysql.get());
  int64_t duplicates = 0;
  if (info != nullptr) RE2::PartialMatch(info, R"(Duplicates: (\d+))", &duplicates);
  return duplicates;
}

// The copy stays within what the session has reserved for the library's buffer, which sending
// leaves unused.
std::string_view Connection::Labelled(std::string_view sql, std::string& room) const {
  if (comment_.empty() || std::ssize(sql) > max_packet_) return sql;
  room.reserve(comment_.size() + sql.size());
  return room.append(comment_).append(sql);
}

void Connection::Send(std::string_view sql) {
  std::string room;
  sql = Labelled(sql, room);
  const auto start = std::chrono::steady_clock::now();
  if (mysql_real_query(handle_->mysql.get(), sql.data(), sql.size()) != 0) Fail();
  round_trip_ = std::min(round_trip(), std::chrono::duration_cast<std::chrono::microseconds>(
                                           std::chrono::steady_clock::now() - start));
}

void Connection::Fail() {
  MYSQL* mysql = handle_->mysql.get();
  Fail(mysql_errno(mysql), mysql_error(mysql), mysql_sqlstate(mysql));
}

void Connection::Fail(unsigned code, std::string_view text, std::string_view sql_state) {
  // The library reports a TLS session that was cut as a TLS error.
  if (code == CR_SSL_CONNECTION_ERROR) code = CR_SERVER_LOST;
  if (stop_.stop_requested() || SqlError(code, text).ended_connection()) {
    handle_->socket.Cut();
  }
  ThrowIfStopped(stop_);
  throw SqlError(code, text, sql_state);
}

}  // namespace headroom
