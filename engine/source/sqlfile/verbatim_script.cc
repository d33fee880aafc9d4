#include "engine/source/sqlfile/verbatim_script.h"

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/locate.h"

namespace headroom {
namespace {

constexpr size_t kHeadTokens = 256;
constexpr Bytes kParsedBytesPerToken = 32;
constexpr Bytes kCostPerName = 48;

// The text grows by doubling, and the client library has a copy.
ScriptReader::Options ReaderOptions(const Script::Options& options) {
  ScriptReader::Options reader = options.reader;
  reader.longest_statement = std::max(options.memory / 3, kLongestStatement);
  return reader;
}

void RequireWithinDatabases(const FileReach& reach) {
  if (reach.beyond.empty()) return;
  throw Error(Reason::kUnsupportedDump,
              "\"{} ...\" reaches past the file's databases, which no import does; take it out, or "
              "run the file with the mysql client",
              Abbreviate(reach.beyond, 64));
}

}  // namespace

VerbatimScript::VerbatimScript(Source& input, std::string name, Buffer& scratch,
                               const Script::Options& options)
    : scanner_(input, std::move(name), scratch),
      reader_(scanner_, ReaderOptions(options)),
      settings_(options.sql_mode) {
  reader_.SetSqlMode(options.sql_mode);
}

bool VerbatimScript::Next() {
  do {
    if (!reader_.NextStatement()) return false;
    line_ = scanner_.line();
    const bool is_insert = reader_.SeesInsert();
    text_ = std::string();
    text_ = reader_.ReadStatement();
    head_ = Tokenize(text_, settings_.sql_mode(), is_insert ? 1 : kHeadTokens);
  } while (IsLeftOut());
  try {
    RequireSql(head_[0]);
  } catch (const Error& error) {
    throw WithFileAndLine(error);
  }
  if (!StartsWith({"SET"})) return true;
  try {
    settings_.Apply(head_);
  } catch (const Error&) {
    // The server evaluates it, and the runner checks that the two agree on how text is cut.
  }
  reader_.SetSqlMode(settings_.sql_mode());
  return true;
}

bool VerbatimScript::IsLeftOut() {
  if (head_[0].kind == Token::Kind::kEnd) return true;
  if (head_.size() > kHeadTokens || HasWord(head_, {";"}) ||
      StartsWith({"INSERT", "REPLACE", "ANALYZE"}))
    return false;
  try {
    const Statement statement = Classify(head_, "any");
    if (StartsWith({"SET"}) && head_[1].IsOneOf({"GLOBAL", "PERSIST", "@@GLOBAL"}) &&
        !HasWord(head_, {","})) {
      left_out_.emplace("global variables");
      return true;
    }
    left_out_.insert(statement.left_out.begin(), statement.left_out.end());
    return statement.verb == Verb::kLeaveOut || StartsWith({"FLUSH"});
  } catch (const Error&) {
    return false;
  }
}

bool VerbatimScript::IsAboutSession() const {
  return StartsWith({"SET", "USE", "START", "BEGIN", "COMMIT", "SELECT", "SHOW"}) ||
         head_[1].IsOneOf({"DATABASE", "SCHEMA"});
}

Error VerbatimScript::WithFileAndLine(const Error& error) const {
  return Located({error.reason(), "{}, line {}: {}", scanner_.name(), line_, error.what()},
                 {.file = scanner_.name()});
}

VerbatimOutline OutlineVerbatim(VerbatimScript& script, const std::vector<std::string>& databases,
                                Bytes memory, const std::stop_token& stop) {
  std::set<std::string> known;
  for (const std::string& database : databases) known.insert(ToLower(database));
  VerbatimOutline outline;
  FileReach& reach = outline.reach;
  FileReach strings;
  for (bool has_use = false; script.Next(); ++outline.statements) {
    ThrowIfStopped(stop);
    const size_t tokens =
        AddReach(script.text(), script.settings().sql_mode(), known, reach, strings);
    if (reach.runs_strings) reach.Add(std::exchange(strings, {}));
    try {
      RequireWithinDatabases(reach);
      if (kCostPerName * static_cast<Bytes>(reach.names.size() + strings.names.size()) > memory)
        throw Error(Reason::kMemoryLimitTooSmall,
                    "the job's memory holds no more than the names up to here; raise its limit");
    } catch (const Error& error) {
      throw script.WithFileAndLine(error);
    }
    has_use = has_use || script.StartsWith({"USE"});
    if (!has_use && !script.IsAboutSession()) outline.needs_default_database = true;
    const Bytes width =
        std::max(std::ssize(script.text()), kParsedBytesPerToken * static_cast<Bytes>(tokens));
    if (width > outline.widest) {
      outline.widest = width;
      outline.widest_line = script.line();
    }
  }
  return outline;
}

}  // namespace headroom
