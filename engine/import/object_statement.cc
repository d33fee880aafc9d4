#include "engine/import/object_statement.h"

#include <algorithm>

namespace headroom {
namespace {

Tokens::iterator Find(Tokens& tokens, std::string_view word) {
  return std::ranges::find_if(tokens, [&](const Token& token) { return token.Is(word); });
}

// `DEFINER=user@host`, or a role with no host. `SQL SECURITY DEFINER` has no equals sign.
void StripDefiner(Tokens& tokens, ObjectKind kind) {
  const auto definer = Find(tokens, "DEFINER");
  if (definer >= Find(tokens, NameOf(kind)) || tokens.end() - definer < 6 || !definer[1].Is("="))
    return;
  tokens.erase(definer, definer + (definer[3].Is("@") ? 5 : 3));
}

void Disable(Tokens& event) {
  const auto state = Find(event, "ENABLE");
  if (state < Find(event, "DO")) state->text = "DISABLE";
}

}  // namespace

std::string ObjectStatement(std::string_view create, const DumpedObject& dumped,
                            const Renamer& renamer, const ImportOptions& options) {
  const auto mode = dumped.settings.find("sql_mode");
  Tokens tokens = Tokenize(create, mode == dumped.settings.end() ? "" : mode->second);
  if (options.definers == Definers::kStrip) StripDefiner(tokens, dumped.object.kind);
  if (dumped.object.kind == ObjectKind::kEvent && !options.enable_events) Disable(tokens);
  renamer.RewriteObject(tokens, dumped.object);
  return Join(tokens);
}

}  // namespace headroom
