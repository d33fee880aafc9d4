// Any bytes as an SQL file, through all that comes before the server. The size of the buffers must
// not change what is read.

#include <cstdlib>

#include "engine/format/definitions.h"
#include "engine/import/definition_fit.h"
#include "engine/import/object_statement.h"
#include "engine/script/outline.h"
#include "tests/fuzz/refusal.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

std::string Rewritten(const Statement& statement, const Outline& outline) {
  if (statement.verb == Verb::kSetSequence) return LastValueIn(statement.tokens);
  if (statement.verb != Verb::kCreate && statement.verb != Verb::kAlter)
    return Join(statement.tokens);
  const Thing& thing = statement.things[0];
  if (thing.kind) {
    return DefinerOf(Join(statement.tokens), *thing.kind) +
           ObjectStatement(statement.tokens, thing.AsObject(), outline.renamer(),
                           {.definers = Definers::kStrip});
  }
  Tokens tokens = statement.tokens;
  outline.renamer().RewriteTable(tokens, statement.name_at, thing.name);
  if (statement.verb == Verb::kAlter) return Join(tokens);
  const auto knows = [](const std::string& charset, const std::string&) {
    return charset.size() > 4;
  };
  return fmt::format("{}{}{}", FitTable(Join(tokens), knows, false).create,
                     ColumnsIn(tokens).size(), CharsetsIn(tokens, "binary").size());
}

std::string Transcript(std::string_view text, Bytes buffer) {
  Budget budget(kMiB);
  Buffer scratch(budget, buffer, "a buffer");
  StringSource source(text);
  JobRequest request;
  request.import.rename = {{"d", "e"}, {"d.t", "f.u"}};
  Outline outline(request, false, kMiB);
  std::string transcript;
  try {
    Script script(source, "f", scratch, {{{101'100, text.size() % 2 == 0}}, "", "d", kMiB});
    while (script.Next()) {
      outline.Note(script);
      transcript += Rewritten(script.statement(), outline);
      for (std::string row; script.NextRow(); transcript += std::exchange(row, "")) {
        while (!script.ReadRow(row, row.size() + buffer)) {
        }
        for (const size_t comma : script.reader().commas()) {
          if (row.at(comma) != ',') std::abort();
        }
      }
    }
  } catch (const Error& error) {
    if (error.reason() == Reason::kInternalError) throw;
    transcript += error.what();
  }
  return transcript;
}

}  // namespace
}  // namespace headroom

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return headroom::ReadOrRefuse(data, size, [](std::string_view text) {
    if (headroom::Transcript(text, 33) != headroom::Transcript(text, 4096)) std::abort();
  });
}
