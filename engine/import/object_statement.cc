#include "engine/import/object_statement.h"

#include <algorithm>

namespace headroom {
namespace {

Tokens::iterator Find(Tokens& tokens, std::string_view word) {
  return std::ranges::find_if(tokens, [&](const Token& token) { return token.Is(word); });
}

// `DEFINER=user@host`, or a role with no host. `SQL SECURITY DEFINER` has no equals sign.
std::pair<Tokens::iterator, Tokens::iterator> FindDefiner(Tokens& tokens, ObjectKind kind) {
  const auto definer = Find(tokens, "DEFINER");
  if (definer >= Find(tokens, NameOf(kind)) || tokens.end() - definer < 6 || !definer[1].Is("=")) {
    return {tokens.end(), tokens.end()};
  }
  return {definer, definer + (definer[3].Is("@") ? 5 : 3)};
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
  if (options.definers == Definers::kStrip) {
    const auto [first, last] = FindDefiner(tokens, dumped.object.kind);
    tokens.erase(first, last);
  }
  if (dumped.object.kind == ObjectKind::kEvent && !options.enable_events) Disable(tokens);
  // The older name, which every server knows.
  for (Token& token : tokens) {
    if (dumped.object.kind == ObjectKind::kView && token.Is("_utf8mb3")) token.text = "_utf8";
  }
  renamer.RewriteObject(tokens, dumped.object);
  return Join(tokens);
}

std::string DefinerOf(std::string_view create, ObjectKind kind) {
  Tokens tokens = Tokenize(create, "ANSI_QUOTES");
  const auto [first, last] = FindDefiner(tokens, kind);
  std::string definer;
  if (first != last)
    std::for_each(first + 2, last, [&](const Token& token) { definer += token.Name(); });
  return definer;
}

}  // namespace headroom
