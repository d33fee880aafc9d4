#include "jobs/input/completion.h"

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace headroom {
namespace {

// Both shells read this function. It prints nothing where a file's name is as good as any word.
constexpr std::string_view kCandidates =
    R"(# Prints what may follow COMMAND and the word PREVIOUS, if WORD has been typed of it.
_headroom_candidates() {{
  case "$1 $2 $3" in
{}  esac
}}
)";

constexpr std::string_view kBashFunction = R"sh(
_headroom() {
  local word=${COMP_WORDS[COMP_CWORD]} at=$((COMP_CWORD - 1)) command
  # Bash makes a word of the sign in --flag=value.
  if [[ $word == = ]]; then word=; elif [[ ${COMP_WORDS[at]} == = ]]; then at=$((at - 1)); fi
  command="${COMP_WORDS[*]:1:at > 2 ? 2 : at}"
  mapfile -t COMPREPLY < <(compgen -W "$(_headroom_candidates "/$command" "${COMP_WORDS[at]}" "/$word")" -- "$word")
}
complete -o default -F _headroom headroom
)sh";

constexpr std::string_view kZshFunction = R"sh(
_headroom() {
  local previous=${words[CURRENT - 1]} command=${words[2, CURRENT > 3 ? 3 : CURRENT - 1]} found
  if [[ $PREFIX == --*=* ]]; then
    previous=${PREFIX%%=*}
    compset -P 1 '*='
  fi
  found=$(_headroom_candidates "/$command" "$previous" "/$PREFIX")
  if [[ -n $found ]]; then compadd -- ${=found}; else _files; fi
}
if [[ $funcstack[1] == _headroom ]]; then _headroom "$@"; else compdef _headroom headroom; fi
)sh";

std::vector<std::string> NamesOf(const CLI::App& command) {
  std::vector<std::string> names = command.get_aliases();
  names.insert(names.begin(), command.get_name());
  return names;
}

std::vector<const CLI::App*> CommandsOf(const CLI::App& parent) {
  return parent.get_subcommands([](const CLI::App* /*command*/) { return true; });
}

// Adds the cases of a command that is typed as `path`. Those of the commands below it come first.
void AddCases(const CLI::App& command, const std::string& path, std::string& cases) {
  const auto add = [&](const std::string& pattern, const std::string& words) {
    cases += fmt::format("    {}) echo \"{}\" ;;\n", pattern, words);
  };
  std::vector<std::string> below;
  for (const CLI::App* child : CommandsOf(command)) {
    for (const std::string& name : NamesOf(*child)) {
      AddCases(*child, path + name + " ", cases);
      below.push_back(name);
    }
  }
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    std::string choices = option->get_type_name();
    const bool has_choices = Contains(choices, "|");
    std::ranges::replace(choices, '|', ' ');
    for (const std::string& name : option->get_lnames()) {
      flags.push_back("--" + name);
      if (has_choices) add(fmt::format(R"("{}"*"--{} /"*)", path, name), choices);
    }
  }
  add(fmt::format(R"("{}"*" /-"*)", path), fmt::to_string(fmt::join(flags, " ")));
  // Any other word of a command is a file's name, and none of its parent's commands.
  add(fmt::format(R"("{}"*)", path), fmt::to_string(fmt::join(below, " ")));
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

std::string CompletionScript(const CLI::App& program, Shell shell) {
  std::string cases;
  AddCases(program, "/", cases);
  const std::string candidates = fmt::format(kCandidates, cases);
  return shell == Shell::kBash
             ? fmt::format("# shellcheck shell=bash\n{}{}", candidates, kBashFunction)
             : fmt::format("#compdef headroom\n{}{}", candidates, kZshFunction);
}

std::string NearestCommand(const CLI::App& program, std::string_view word) {
  const std::string typed = ToLower(word);
  std::string nearest;
  size_t least = std::min<size_t>(3, typed.size());
  for (const CLI::App* command : CommandsOf(program)) {
    for (const std::string& name : NamesOf(*command)) {
      const size_t distance = name.starts_with(typed) ? 1 : EditDistance(typed, name);
      if (distance >= least) continue;
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

}  // namespace headroom
