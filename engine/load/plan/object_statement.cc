#include "engine/load/plan/object_statement.h"

#include <algorithm>

namespace headroom {
namespace {

Tokens::iterator Find(Tokens& tokens, std::string_view word) {
  return std::ranges::find_if(tokens, [&](const Token& token) { return token.Is(word); });
}

// `DEFINER=user@host`, or a role with no host. `SQL SECURITY DEFINER` has no equals sign.
std::pair<Tokens::iterator, Tokens::iterator> FindDefiner(Tokens& tokens, ObjectKind kind) {
  const auto definer = Find(tokens, "DEFINER");
  const auto keyword = Find(tokens, NameOf(kind));
  if (definer >= keyword || keyword == tokens.end() || keyword - definer < 3 || !definer[1].Is("="))
    return {tokens.end(), tokens.end()};
  return {definer, std::find_if(definer + 3, keyword, [](const Token& token) {
            return token.IsOneOf({"SQL", "AGGREGATE"});
          })};
}

// An event that says nothing of its state is enabled.
void Disable(Tokens& event) {
  const auto state = std::ranges::find_if(event, [](const Token& token) {
    return token.IsOneOf({"ENABLE", "DISABLE", "COMMENT", "DO"});
  });
  if (state == event.end() || state->Is("DISABLE")) return;
  if (state->Is("ENABLE")) {
    state->text = "DISABLE";
  } else {
    event.insert(state, {Token::Kind::kWord, " ", "DISABLE"});
  }
}

}  // namespace

std::string ObjectStatement(std::string_view create, const DumpedObject& dumped,
                            const Renamer& renamer, const ImportOptions& options) {
  const auto mode = dumped.settings.find("sql_mode");
  return ObjectStatement(Tokenize(create, mode == dumped.settings.end() ? "" : mode->second),
                         dumped.object, renamer, options);
}

std::string ObjectStatement(Tokens tokens, const Object& object, const Renamer& renamer,
                            const ImportOptions& options) {
  if (options.definers == Definers::kStrip) {
    const auto [first, last] = FindDefiner(tokens, object.kind);
    tokens.erase(first, last);
  }
  if (object.kind == ObjectKind::kEvent && !options.enable_events) Disable(tokens);
  // The older name, which every server knows.
  for (Token& token : tokens) {
    if (object.kind == ObjectKind::kView && token.Is("_utf8mb3")) token.text = "_utf8";
  }
  renamer.RewriteObject(tokens, object);
  return Join(tokens);
}

std::string DefinerOf(std::string_view create, ObjectKind kind) {
  constexpr size_t kLongestHead = 32;
  Tokens tokens = Tokenize(create, "ANSI_QUOTES", kLongestHead);
  const auto [first, last] = FindDefiner(tokens, kind);
  std::string definer;
  if (first != last && !first[2].Is("CURRENT_USER"))
    std::for_each(first + 2, last, [&](const Token& token) { definer += token.Value(); });
  return definer;
}

}  // namespace headroom
