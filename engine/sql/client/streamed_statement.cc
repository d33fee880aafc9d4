#include <deque>
#include <new>
#include <type_traits>

#include "engine/sql/client/connection.h"
#include "engine/sql/client/connection_handle.h"

namespace headroom {

struct StreamedStatement::State {
  // Bound by address, because binding again would forget the pieces already sent.
  struct Parameter {
    std::string text;
    unsigned long length = 0;
    std::remove_pointer_t<decltype(MYSQL_BIND::is_null)> is_null = {};
  };

  // Room for any number, date or UUID as text.
  static constexpr size_t kMaxText = 256;

  explicit State(Connection& connection) : turn(connection) {}

  Connection::StatementGuard turn;
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement{nullptr, &mysql_stmt_close};
  std::vector<bool> streamed;
  std::deque<Parameter> parameters;
};

StreamedStatement::StreamedStatement(Connection& connection, std::string_view sql,
                                     std::vector<bool> streamed)
    : connection_(connection), state_(std::make_unique<State>(connection)) {
  state_->statement.reset(mysql_stmt_init(connection.handle_->mysql.get()));
  if (!state_->statement) throw std::bad_alloc();
  std::string room;
  sql = connection.Labelled(sql, room);
  if (mysql_stmt_prepare(state_->statement.get(), sql.data(), sql.size()) != 0) Fail();

  state_->streamed = std::move(streamed);
  std::vector<MYSQL_BIND> binds;
  for (const bool is_streamed : state_->streamed) {
    State::Parameter& parameter = state_->parameters.emplace_back();
    parameter.text.resize(State::kMaxText);
    MYSQL_BIND& bind = binds.emplace_back();
    bind.buffer_type = is_streamed ? MYSQL_TYPE_LONG_BLOB : MYSQL_TYPE_STRING;
    bind.buffer = parameter.text.data();
    bind.length = &parameter.length;
    bind.is_null = &parameter.is_null;
  }
#ifdef LIBMARIADB
  if (mysql_stmt_bind_param(state_->statement.get(), binds.data()) != 0) Fail();
#else
  if (mysql_stmt_bind_named_param(state_->statement.get(), binds.data(),
                                  static_cast<unsigned>(binds.size()), nullptr)) {
    Fail();
  }
#endif
}

StreamedStatement::~StreamedStatement() = default;

void StreamedStatement::Append(size_t parameter, std::string_view piece) {
  if (piece.empty()) return;
  if (state_->streamed.at(parameter)) {
    if (mysql_stmt_send_long_data(state_->statement.get(), static_cast<unsigned>(parameter),
                                  piece.data(), piece.size()) != 0) {
      Fail();
    }
    return;
  }
  State::Parameter& collected = state_->parameters.at(parameter);
  if (collected.length + piece.size() > State::kMaxText) {
    throw Error(Reason::kRowRejected, "value {} is too long for its column", parameter + 1);
  }
  collected.length += piece.copy(collected.text.data() + collected.length, piece.size());
}

void StreamedStatement::SetNull(size_t parameter) { state_->parameters.at(parameter).is_null = 1; }

int64_t StreamedStatement::Execute() {
  if (mysql_stmt_execute(state_->statement.get()) != 0) Fail();
  return static_cast<int64_t>(mysql_stmt_affected_rows(state_->statement.get()));
}

void StreamedStatement::Fail() {
  MYSQL_STMT* statement = state_->statement.get();
  if (mysql_stmt_errno(statement) == 0) connection_.Fail();
  connection_.Fail(mysql_stmt_errno(statement), mysql_stmt_error(statement),
                   mysql_stmt_sqlstate(statement));
}

}  // namespace headroom
