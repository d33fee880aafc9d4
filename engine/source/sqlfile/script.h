#pragma once

#include <optional>
#include <string>

#include "engine/source/sqlfile/reader.h"
#include "engine/source/sqlfile/settings.h"
#include "engine/source/sqlfile/statement.h"

namespace headroom {

// The memory that one token may take, with the copies that rewriting makes.
inline constexpr Bytes kTokenCost = 256;

// Returns `error` with the file and the line in front of its message.
Error AtLine(const Error& error, const std::string& file, int64_t line);

// Reads an SQL file as a sequence of steps: each row is one, and so is each statement but an
// INSERT. It follows SET and USE itself. Errors name the file and the line.
class Script {
 public:
  struct Options {
    ScriptReader::Options reader;
    std::string sql_mode;  // The mode of a new session.
    std::string database;  // The database until the first USE.
    Bytes memory = 0;      // The memory that one statement may take.
  };

  // `input` and `scratch` must outlive it.
  Script(Source& input, std::string name, Buffer& scratch, const Options& options);

  // Goes to the next statement, past the rows of this one. Returns false at the end, or
  // throws kDumpIncomplete if the file seems to be cut short.
  bool Next();
  const Statement& statement() const { return statement_; }
  const Settings& settings() const { return settings_; }

  // Goes to the next row of an INSERT, past the rest of this one.
  bool NextRow();
  // It behaves as ScriptReader::ReadRow() does.
  bool ReadRow(std::string& out, size_t limit);
  // Skips the row and returns its width.
  Bytes SkipRow();
  const ScriptReader& reader() const { return reader_; }

  int64_t step() const { return step_; }  // Steps count from 1.
  int64_t line() const { return line_; }  // It is where the step starts.
  const std::string& name() const { return scanner_.name(); }

  Error WithFileAndLine(const Error& error) const { return AtLine(error, name(), line_); }

 private:
  void Interpret(const std::string& text);
  void FollowTransaction();
  void RequireWhole() const;

  Scanner scanner_;
  ScriptReader reader_;
  Settings settings_;
  std::string database_;
  Bytes memory_;
  Statement statement_;
  std::string head_;  // The text of `statement_` up to its rows, if it is an INSERT.
  std::string skipped_;
  bool has_rows_ = false;
  bool in_row_ = false;
  bool has_begun_ = false;  // A transaction has been started, and no COMMIT has followed.
  bool awaits_commit_ = false;
  bool has_callable_ = false;  // The file has created a function or a sequence.
  int64_t step_ = 0;
  int64_t line_ = 0;
};

}  // namespace headroom
