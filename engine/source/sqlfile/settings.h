#pragma once

// Settings follows the SET statements of an SQL file without a server, so that a new session can be
// given the same state at any line. Nothing here does I/O.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/sql/dialect/dialect.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

inline constexpr const char* kSqlMode = "sql_mode";
inline constexpr const char* kTimeZone = "time_zone";
inline constexpr const char* kClientCharset = "character_set_client";
// It may hold just a character set.
inline constexpr const char* kCollation = "collation_connection";

// The second byte of one of their characters may be a backslash or a backtick. Throws
// kUnsupportedDump for such a character set.
void RequireAsciiSafe(const std::string& charset);

class Settings {
 public:
  // `sql_mode` is the one that a new session has.
  explicit Settings(const std::string& sql_mode);

  // Applies a SET statement. Returns the assignments that it skipped and that a user may miss.
  // Throws kUnsupportedDump for one that it cannot follow, and that may change the result.
  std::vector<std::string> Apply(const Tokens& set);

  // Returns the variables that affect the result. One that is absent has the server's default.
  const SessionVariables& values() const { return values_; }
  const std::string& sql_mode() const { return values_.at(kSqlMode); }
  const std::string& charset() const { return values_.at(kClientCharset); }

  // Returns whether the file's text can be read as UTF-8.
  bool IsUtf8() const { return charset().starts_with("utf8") || charset() == "binary"; }
  bool InsertsHistory() const;
  bool checks_foreign_keys() const { return checks_foreign_keys_; }
  bool autocommits() const { return autocommits_; }
  // Returns whether the file has given a user variable a value of its own.
  bool has_own_variable() const { return has_own_variable_; }
  // Returns whether the file has saved a setting, and has put none back since.
  bool awaits_restore() const { return awaits_restore_; }
  // Returns whether SET CHARACTER SET has given literals a database's collation, which values()
  // lacks.
  bool has_database_collation() const { return has_database_collation_; }
  // Returns whether the mode has the server adjust a value that does not fit.
  bool IsLax() const {
    return !Contains(sql_mode(), "STRICT_") && !Contains(sql_mode(), "TRADITIONAL");
  }

 private:
  struct Value {
    bool known = true;
    std::optional<std::string> text;  // It is empty for a default.
    std::string default_of;           // The variable whose default it is, or "" for any.
  };

  std::optional<std::string> Assign(std::span<const Token> item, const Settings& before,
                                    bool in_global);
  Value Evaluate(std::span<const Token> expression) const;
  void Set(const std::string& name, const Value& value);

  SessionVariables defaults_;
  SessionVariables values_;
  std::map<std::string, Value> variables_;  // The user variables.
  bool checks_foreign_keys_ = true;
  bool autocommits_ = true;
  bool awaits_restore_ = false;
  bool has_own_variable_ = false;
  bool has_database_collation_ = false;
};

}  // namespace headroom
