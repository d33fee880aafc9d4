// Any bytes as an SQL file, through all that comes before the server. The size of the buffers must
// not change what is read.

#include <cstdlib>

#include "engine/load/plan/definitions/object_statement.h"
#include "engine/load/plan/script/outline.h"
#include "engine/source/sqlfile/verbatim_script.h"
#include "engine/sql/dialect/tidb/definition_fit.h"
#include "engine/sql/syntax/definitions.h"
#include "tests/fuzz/refusal.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

std::string Rewritten(const Statement& statement, const Outline& outline) {
  if (statement.verb == Verb::kSetSequence) return LastValueIn(statement.tokens);
  if (statement.verb != Verb::kCreate && statement.verb != Verb::kAlter)
    return Join(statement.tokens);
  const SchemaObject& object = statement.objects[0];
  if (object.kind) {
    const Object source = object.AsObject();
    const auto renamed =
        ObjectStatement::For(statement.tokens, source, outline.renamer().Destination(source),
                             outline.renamer(), {.definers = Definers::kStrip});
    return renamed.Definer() + renamed.Sql();
  }
  Tokens tokens = statement.tokens;
  outline.renamer().RewriteTable(tokens, statement.name_at, object.name,
                                 outline.renamer().Table(object.name));
  if (statement.verb == Verb::kAlter) return Join(tokens);
  const auto knows = [](const std::string& charset, const std::string&) {
    return charset.size() > 4;
  };
  return fmt::format("{}{}{}", tidb::FitTable(Join(tokens), knows, false).create,
                     ColumnsIn(tokens).size(), CharsetsIn(tokens, "binary").size());
}

std::string Transcript(std::string_view text, Bytes buffer) {
  Budget budget(kMiB);
  Buffer scratch(budget, buffer, "a buffer");
  StringSource source(text);
  const ImportOptions options{.rename = {{"d", "e"}, {"d.t", "f.u"}}};
  Outline outline({}, options, false, kMiB);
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

void OutlineAsWritten(std::string_view text) {
  Budget budget(kMiB);
  Buffer scratch(budget, 33, "a buffer");
  StringSource source(text);
  VerbatimScript script(source, "f", scratch, {{}, "", "d", kMiB});
  OutlineVerbatim(script, {"d"}, kMiB, {});
}

}  // namespace
}  // namespace headroom

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return headroom::ReadOrRefuse(data, size, [](std::string_view text) {
    if (headroom::Transcript(text, 33) != headroom::Transcript(text, 4096)) std::abort();
    headroom::OutlineAsWritten(text);
  });
}
