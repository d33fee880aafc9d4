#include "engine/source/foreign/load_data_statement.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace headroom {

DelimitedLayout ParseLoadData(const Tokens& statement, const std::string& file) {
  const auto require = [&](bool holds) {
    if (holds) return;
    throw Error(Reason::kUnsupportedDump,
                "{} holds neither INSERT statements nor a LOAD DATA as mydumper writes it", file);
  };
  size_t at = 0;
  const auto next = [&]() -> const Token& {
    require(at < statement.size());
    return statement[at++];
  };
  require(next().Is("LOAD"));

  DelimitedLayout layout;
  for (bool of_lines = false; !next().Is("(");) {
    const Token& word = statement[at - 1];
    of_lines = of_lines || word.Is("LINES");
    if (word.Is("IGNORE") && at < statement.size() && statement[at].Is("1"))
      layout.has_header = true;
    if (!word.IsOneOf({"TERMINATED", "STARTING", "ENCLOSED", "ESCAPED"})) continue;
    require(next().Is("BY"));
    std::string& mark = word.Is("STARTING")   ? layout.line_start
                        : word.Is("ENCLOSED") ? layout.quote
                        : word.Is("ESCAPED")  ? layout.escape
                        : of_lines            ? layout.line_end
                                              : layout.field_end;
    mark = next().Value();
  }

  // A column that is converted comes by a variable of its name.
  do {
    const Token& token = next();
    require(token.IsName());
    layout.columns.push_back(token.text.starts_with('@') ? token.text.substr(1) : token.Name());
  } while (next().Is(","));
  require(statement[at - 1].Is(")"));
  layout.codings.resize(layout.columns.size());
  while (next().IsOneOf({"SET", ","})) {
    const auto column = std::ranges::find(layout.columns, next().Name());
    require(column != layout.columns.end() && next().Is("="));
    const Token& function = next();
    require(function.IsOneOf({"UNHEX", "CONVERT"}) && next().Is("(") &&
            next().text == "@" + *column);
    if (function.Is("UNHEX")) {
      layout.codings[column - layout.columns.begin()] = DelimitedLayout::Coding::kHex;
    } else {
      require(next().Is("USING") && next().Is("UTF8MB4"));
    }
    require(next().Is(")"));
  }
  require(at == statement.size());
  return layout;
}

}  // namespace headroom
