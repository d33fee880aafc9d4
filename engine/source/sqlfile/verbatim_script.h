#pragma once

// These read an SQL file that is to run as written, and so need not be shaped like a dump.

#include <set>
#include <stop_token>
#include <string>

#include "engine/source/sqlfile/reach.h"
#include "engine/source/sqlfile/script.h"

namespace headroom {

// Reads a file as the whole statements that the mysql client would send. It passes over those about
// accounts, replication and global variables. Errors name the file and the line.
class VerbatimScript {
 public:
  // `input` and `scratch` must outlive it. A statement may be a third of the options' memory long.
  VerbatimScript(Source& input, std::string name, Buffer& scratch, const Script::Options& options);

  // Goes to the next statement. Returns false at the end.
  bool Next();
  const std::string& text() const { return text_; }
  // Returns whether the statement begins with one of these words.
  bool StartsWith(std::initializer_list<std::string_view> words) const {
    return head_[0].IsOneOf(words);
  }
  // Returns whether it is one that needs no default database, or chooses one.
  bool IsAboutSession() const;
  // Returns the settings after the statement, as far as they can be told without a server.
  const Settings& settings() const { return settings_; }
  // Returns what it has passed over so far, as phrases such as "accounts and grants".
  const std::set<std::string>& left_out() const { return left_out_; }

  int64_t line() const { return line_; }
  Error WithFileAndLine(const Error& error) const;

 private:
  bool IsLeftOut();

  Scanner scanner_;
  ScriptReader reader_;
  Settings settings_;
  std::string text_;
  Tokens head_;
  std::set<std::string> left_out_;
  int64_t line_ = 0;
};

// Says what a file would do if it ran as written.
struct VerbatimOutline {
  FileReach reach;
  int64_t statements = 0;
  // The most that the server needs to parse one statement, as the width of a row, and its line.
  Bytes widest = 0;
  int64_t widest_line = 0;
  bool needs_default_database = false;  // Such a statement comes before the first USE.
};

// Reads the script to its end, within `memory`. `databases` are the server's. Throws
// kUnsupportedDump for a statement that reaches past databases.
VerbatimOutline OutlineVerbatim(VerbatimScript& script, const std::vector<std::string>& databases,
                                Bytes memory, const std::stop_token& stop);

}  // namespace headroom
