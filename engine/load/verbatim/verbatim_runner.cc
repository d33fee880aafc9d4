#include "engine/load/verbatim/verbatim_runner.h"

#include <array>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/row_values.h"
#include "engine/load/loader/checked_send.h"
#include "engine/load/script/script_ddl.h"
#include "engine/source/sqlfile/verbatim_script.h"

namespace headroom {
namespace {

// Headroom's own sessions have these otherwise.
constexpr std::array<std::string_view, 6> kClientSettings = {
    "sql_mode = @@GLOBAL.sql_mode",
    "foreign_key_checks = 1",
    "character_set_results = utf8mb4",
    "explicit_defaults_for_timestamp = @@GLOBAL.explicit_defaults_for_timestamp",
    "innodb_strict_mode = @@GLOBAL.innodb_strict_mode",
    "max_error_count = 65535"};

class VerbatimRunner {
 public:
  VerbatimRunner(Attempt& attempt, ServerLink& link, Loader& loader, const std::string& file,
                 const Script::Options& options)
      : attempt_(attempt),
        link_(link),
        session_(loader.session()),
        connection_(session_.connection()),
        input_(loader.Open(file)),
        script_(input_, file, loader.read_ahead(), options),
        awaited_database_(options.database) {
    session_.MakeIndispensable();
    for (const std::string_view setting : kClientSettings) TrySet(connection_, setting);
    UseIfThere();
  }

  VerbatimRun Run() && {
    while (script_.Next()) {
      ThrowIfStopped(attempt_.stop());
      try {
        RunStatement();
      } catch (const SqlError& error) {
        if (error.is_transient()) throw;
        throw script_.WithFileAndLine(Explain(error));
      } catch (const Error& error) {
        throw script_.WithFileAndLine(error);
      }
    }
    if (is_uncommitted_) {
      throw script_.WithFileAndLine(
          Error(Reason::kDumpIncomplete,
                "the file ends inside a transaction, whose rows the server would discard; if the "
                "file is whole, end it with COMMIT"));
    }
    run_.checksum = input_.checksum();
    return run_;
  }

 private:
  // The file may be about to create the default database.
  void UseIfThere() {
    if (awaited_database_.empty()) return;
    try {
      connection_.Execute("USE " + QuoteName(awaited_database_));
      awaited_database_.clear();
    } catch (const SqlError& error) {
      if (error.code() != kSqlUnknownDatabase) throw;
    }
  }

  // Nothing says what a statement will take, so each has all the room.
  void RunStatement() {
    int64_t changed = 0;
    {
      const auto ticket = session_.Admit({link_.plan().server_room, Cost::Kind::kUnknown});
      changed = connection_.ExecuteAll(script_.text());
    }
    // A call reports the rows of its last statement alone.
    const bool writes =
        script_.StartsWith({"CALL"}) ||
        (changed > 0 && script_.StartsWith({"INSERT", "REPLACE", "UPDATE", "DELETE", "EXECUTE"}));
    if (script_.StartsWith({"START", "BEGIN", "COMMIT"})) is_uncommitted_ = false;
    is_uncommitted_ = connection_.InTransaction() && (is_uncommitted_ || writes);
    if (connection_.WarningCount() > 0) ReadWarnings();
    if (script_.StartsWith({"CREATE", "ALTER"})) {
      if (const auto loss =
              FindLostMember(connection_, script_.text(), script_.settings().sql_mode()))
        throw Error(*loss);
    }
    if (script_.StartsWith({"SET"})) RequireSameReading();
    if (script_.StartsWith({"USE"})) awaited_database_.clear();
    if (script_.StartsWith({"CREATE"})) UseIfThere();
    const Bytes read = input_.stored_bytes();
    attempt_.Advance({read - std::exchange(reported_, read), 0,
                      script_.StartsWith({"INSERT", "REPLACE"}) ? changed : 0,
                      std::ssize(script_.text())});
  }

  void ReadWarnings() {
    std::string loss;
    connection_.Query("SHOW WARNINGS", [&](const Row& row) {
      if (LosesCharacters(row.Integer(1), row[2])) loss = MarkRowValues(row[2]);
      if (row[0] == "Note" || IsHarmlessWarning(row.Integer(1), row[2])) return;
      if (run_.warnings++ == 0) run_.first_warned_line = script_.line();
    });
    if (loss.empty()) return;
    throw Error(Reason::kRowRejected,
                "text would be lost: {}; give the column a character set that holds it", loss);
  }

  // The first read has judged the statements as it cut them.
  void RequireSameReading() {
    const auto row = connection_.FirstRow("SELECT @@character_set_client, @@sql_mode");
    if (row.empty()) return;  // The file has limited the rows of results.
    RequireAsciiSafe(row[0]);
    for (const std::string_view mode : {"NO_BACKSLASH_ESCAPES", "ANSI"}) {
      if (Contains(row[1], mode) != Contains(script_.settings().sql_mode(), mode))
        throw Error(Reason::kUnsupportedDump,
                    "sql_mode changes how quotes are read, in a way that only the server could "
                    "tell; write the mode out, in a SET of its own");
    }
  }

  // Another attempt would send the same statement.
  static Error Explain(const SqlError& error) {
    if (error.reason() == Reason::kQuotaExceeded)
      return {
          Reason::kMemoryLimitTooSmall,
          "the statement needs more memory than the server has to spare: {}; split it, or raise "
          "the server's limit",
          error.what()};
    if (error.reason() != Reason::kSqlFailed) return {error.reason(), "{}", error.what()};
    return {error.is_about_values() ? Reason::kRowRejected : Reason::kSqlFailed, "{}",
            error.WithTextAsRowValue().what()};
  }

  Attempt& attempt_;
  ServerLink& link_;
  Session& session_;
  Connection& connection_;
  PackedReader& input_;
  VerbatimScript script_;
  std::string awaited_database_;  // It is the default one, until a database is in use.
  VerbatimRun run_;
  Bytes reported_ = 0;
  bool is_uncommitted_ = false;
};

}  // namespace

VerbatimRun RunVerbatim(Attempt& attempt, ServerLink& link, Loader& loader, const std::string& file,
                        const Script::Options& options) {
  return VerbatimRunner(attempt, link, loader, file, options).Run();
}

}  // namespace headroom
