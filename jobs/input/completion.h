#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "engine/base/options.h"

namespace headroom {

enum class Shell { kBash, kZsh };
constexpr auto EnumNames(Shell /*tag*/) { return Spellings("bash", "zsh"); }

// Returns a script that completes the program's commands, flags and choices, and otherwise files.
std::string CompletionScript(const CLI::App& program, Shell shell);

// Returns the command that `word` is most likely a misspelling of, or "" if none is close.
std::string NearestCommand(const CLI::App& program, std::string_view word);

}  // namespace headroom
