#pragma once

// The reader cuts an SQL file into statements as the mysql client does, and an INSERT into rows. It
// streams: only what is asked for is held.

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rows/scanner.h"

namespace headroom {

inline constexpr Bytes kLongestStatement = 1 * kMiB;  // It does not apply to an INSERT.
inline constexpr Bytes kLongestRow = 1 * kGiB;
inline constexpr Bytes kLongestGap = 16 * kMiB;  // The longest run of spaces and comments.

// Decides which versioned comments count. The default takes all of MySQL's, as TiDB does.
struct ServerVersion {
  int number = 99'999;
  bool mariadb = false;

  // Parses the text of VERSION().
  static ServerVersion Parse(const std::string& text);
  bool Executes(int wanted, bool only_mariadb) const;
};

// Reads an SQL file statement by statement. Malformed input throws kDumpDamaged with the file and
// the line, and an INSERT that cannot be cut into rows throws kUnsupportedDump.
class ScriptReader {
 public:
  struct Options {
    ServerVersion target;
    std::string delimiter = ";";
    bool keeps_returns = false;  // If false, CR LF reads as LF.
    Bytes longest_statement = kLongestStatement;
  };

  ScriptReader(Scanner& scanner, Options options);

  void SetSqlMode(std::string_view sql_mode);
  bool backslash_escapes() const { return backslash_escapes_; }

  // From now on, a row that calls this function cannot be cut out of its INSERT.
  void AddFunction(std::string_view name) { functions_.insert(ToLower(name)); }

  // Goes to the start of the next statement. Returns false at the end of the file. Throws
  // kDumpIncomplete there if a dump tool's first line came and its last did not.
  bool NextStatement();
  bool SeesInsert();

  // Returns the whole statement, with its versioned comments opened or removed.
  std::string ReadStatement();

  // Returns an INSERT up to and including VALUES. Its rows follow, until NextRow() returns false.
  std::string ReadInsertHead();
  bool NextRow();
  // Returns whether the file has ended right after a row.
  bool lacks_last_delimiter() const { return lacks_last_delimiter_; }
  // Adds to `out`, without comments, until the row ends or `out` holds about `limit` bytes. Returns
  // true if the row has ended.
  bool ReadRow(std::string& out, size_t limit);

  // These describe the row so far: where in its text the commas between its values are, and about
  // how many bytes its values hold.
  const std::vector<size_t>& commas() const { return commas_; }
  Bytes row_width() const { return row_width_; }

 private:
  enum class Stop { kFull, kEnd, kOpen, kClose, kComma, kVariable };

  void SetDelimiter(std::string delimiter);
  void RequireValueAhead();
  [[noreturn]] void RefuseInsert(std::string_view why) const;
  void SkipGap(bool between_statements);
  bool AcceptEnd();
  bool AcceptDelimiterCommand();
  bool CopyUseLine(std::string& out);
  Stop Copy(std::string& out, size_t limit, bool keeps_comments);
  void CopyQuoted(std::string& out, size_t limit);
  void CopyLineEnd(std::string& out);
  bool PassComment(std::string* kept, bool between_statements);
  bool OpenVersionedComment();
  void PassUntil(std::string_view end, std::string* kept);
  void CountGap();
  [[noreturn]] void FailTooLong(std::string_view what, Bytes limit) const;

  Scanner& scanner_;
  Options options_;
  std::array<bool, 256> is_mark_{};
  bool backslash_escapes_ = true;
  bool ansi_quotes_ = false;
  std::set<std::string> functions_;  // They are in lower case.

  char quote_ = 0;  // The quote that is open, or 0.
  int64_t quote_line_ = 0;
  bool in_versioned_comment_ = false;
  bool awaits_last_line_ = false;
  Bytes gap_ = 0;

  bool first_row_ = false;
  bool lacks_last_delimiter_ = false;
  int depth_ = 0;
  Bytes row_bytes_ = 0;
  Bytes row_width_ = 0;
  std::vector<size_t> commas_;
};

}  // namespace headroom
