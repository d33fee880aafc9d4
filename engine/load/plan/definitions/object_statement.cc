#include "engine/load/plan/definitions/object_statement.h"

#include <algorithm>

#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/definitions/derived_names.h"

namespace headroom {
namespace {

// Returns the place of the word from `at` on, or that of the end.
size_t Find(const Tokens& tokens, std::string_view word, size_t at = 0) {
  while (at + 1 < tokens.size() && !tokens[at].Is(word)) ++at;
  return at;
}

// `DEFINER=user@host`, or a role with no host. `SQL SECURITY DEFINER` has no equals sign.
std::pair<size_t, size_t> FindDefiner(const Tokens& tokens, ObjectKind kind) {
  const size_t definer = Find(tokens, "DEFINER");
  const size_t keyword = Find(tokens, NameOf(kind));
  if (definer + 3 > keyword || !tokens[keyword].Is(NameOf(kind)) || !tokens[definer + 1].Is("="))
    return {};
  size_t end = definer + 3;
  while (end < keyword && !tokens[end].IsOneOf({"SQL", "AGGREGATE"})) ++end;
  return {definer, end};
}

std::vector<std::string> TextsFromParameters(const Tokens& routine) {
  std::vector<std::string> texts;
  const size_t keyword = std::min(Find(routine, "FUNCTION"), Find(routine, "PROCEDURE"));
  for (size_t at = Find(routine, "(", keyword); at < routine.size(); ++at) {
    if (!routine[at].text.empty()) texts.push_back(routine[at].text);
  }
  return texts;
}

// It reads the same under every sql_mode.
std::string NameLiteral(std::string_view name) { return "_utf8 " + QuoteBytes(name); }

}  // namespace

ObjectStatement ObjectStatement::For(Tokens create, const Object& source, Object destination,
                                     const Renamer& renamer, const ImportOptions& options) {
  ObjectStatement statement{std::move(destination), std::move(create)};
  Tokens& tokens = statement.tokens;
  if (options.definers == Definers::kStrip) {
    const auto [first, end] = FindDefiner(tokens, source.kind);
    tokens.erase(tokens.begin() + static_cast<ptrdiff_t>(first),
                 tokens.begin() + static_cast<ptrdiff_t>(end));
  }
  if (source.kind == ObjectKind::kEvent && !options.enable_events) statement.SetEventState(false);
  // The older name, which every server knows.
  for (Token& token : tokens) {
    if (source.kind == ObjectKind::kView && token.Is("_utf8mb3")) token.text = "_utf8";
  }
  MapCollations(tokens, options.collations);
  std::set<TableName> outside = renamer.RewriteObject(tokens, source, statement.object);
  const bool is_copy =
      statement.object.name != source.name || statement.object.table != source.table;
  if (is_copy && IsStoredProgram(source.kind)) statement.outside = std::move(outside);
  return statement;
}

std::string ObjectStatement::SqlInDatabase() const {
  if (object.kind != ObjectKind::kTrigger) return Sql();
  Tokens bare = tokens;
  for (const std::string& name : {object.name.table, object.table}) {
    const auto found =
        std::ranges::find(bare, TableName{object.name.database, name}.Quoted(), &Token::text);
    if (found != bare.end()) found->text = QuoteName(name);
  }
  return Join(bare);
}

std::string ObjectStatement::OrReplace() const {
  Tokens replacing = tokens;
  if (!replacing[1].Is("OR")) replacing[0].text += " OR REPLACE";
  const size_t keyword = Find(replacing, NameOf(object.kind));
  for (size_t at = keyword + 1;
       at < replacing.size() && replacing[at].IsOneOf({"IF", "NOT", "EXISTS"}); ++at)
    replacing[at].text.clear();
  return Join(replacing);
}

std::string ObjectStatement::Definer() const {
  const auto [first, end] = FindDefiner(tokens, object.kind);
  std::string definer;
  if (first == end || tokens[first + 2].Is("CURRENT_USER")) return definer;
  for (size_t at = first + 2; at < end; ++at) definer += tokens[at].Value();
  return definer;
}

bool ObjectStatement::HasBodyOf(const Tokens& other) const {
  return TextsFromParameters(tokens) == TextsFromParameters(other);
}

bool ObjectStatement::IsSafeToLog() const {
  for (size_t at = 1; at + 1 < tokens.size() && !tokens[at].IsOneOf({"BEGIN", "RETURN"}); ++at) {
    if ((tokens[at].Is("DETERMINISTIC") && !tokens[at - 1].Is("NOT")) ||
        (tokens[at].Is("SQL") && tokens[at - 1].IsOneOf({"NO", "READS"})))
      return true;
  }
  return false;
}

ObjectStatement ObjectStatement::AsInvoker() const {
  ObjectStatement weaker = *this;
  const size_t keyword = Find(tokens, "VIEW");
  const size_t security = Find(tokens, "SECURITY");
  if (security < keyword) {
    weaker.tokens[security + 1].text = "INVOKER";
  } else {
    weaker.tokens[keyword].space += "SQL SECURITY INVOKER ";
  }
  return weaker;
}

// An event that says nothing of its state is enabled.
void ObjectStatement::SetEventState(bool enabled) {
  const auto state = std::ranges::find_if(tokens, [](const Token& token) {
    return token.IsOneOf({"ENABLE", "DISABLE", "COMMENT", "DO"});
  });
  if (state == tokens.end() || state->Is("DISABLE") != enabled) return;
  is_held_back = !enabled;
  if (!state->IsOneOf({"ENABLE", "DISABLE"})) {
    tokens.insert(state, {Token::Kind::kWord, " ", "DISABLE"});
    return;
  }
  state->text = enabled ? "ENABLE" : "DISABLE";
  if (tokens.end() - state > 2 && state[1].Is("ON"))
    tokens.erase(state + 1, state + 3);  // ON REPLICA.
}

// A transaction may read the catalog as of an earlier moment, when the table had the old trigger of
// that name. So the stand-in counts itself too.
std::string ObjectStatement::StandIn(const std::vector<std::string>& live_triggers) const {
  const auto temporary = [&](const std::string& name) {
    return TemporaryName(object.table, name, live_triggers);
  };
  const std::string& database = object.name.database;
  Tokens copy = tokens;
  // Renaming has put each whole name into one token.
  const auto name = std::ranges::find(copy, object.Quoted(), &Token::text);
  name->text = TableName{database, temporary(object.name.table)}.Quoted();
  const TableName table{database, object.table};
  std::ranges::find(name, copy.end(), table.Quoted(), &Token::text)->text =
      ShadowOf(table).Quoted();
  size_t head_end = Find(copy, "ROW", Find(copy, "EACH"));
  if (head_end + 2 < copy.size() && copy[head_end + 1].IsOneOf({"FOLLOWS", "PRECEDES"})) {
    head_end += 2;
    copy[head_end].text = QuoteName(temporary(copy[head_end].Value()));
  }
  copy[head_end].text += fmt::format(
      " IF (SELECT COUNT(*) FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} AND "
      "EVENT_OBJECT_TABLE = {} AND TRIGGER_NAME IN ({}, {})) < 2 THEN",
      NameLiteral(database), NameLiteral(object.table), NameLiteral(object.name.table),
      NameLiteral(temporary(object.name.table)));
  Token& last = copy[copy.size() - 2];
  last.text += last.Is(";") ? " END IF" : "; END IF";
  return Join(copy);
}

}  // namespace headroom
