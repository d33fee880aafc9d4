#pragma once

// These functions add the flags of the option table's rows. The options must outlive the parsing.

#include <CLI/CLI.hpp>
#include <initializer_list>
#include <string_view>

#include "engine/base/options.h"

namespace headroom {

void AddOptionFlags(CLI::App& app, ArchiveOptions& options);
void AddOptionFlags(CLI::App& app, RestoreTestOptions& options);
void AddOptionFlags(CLI::App& app, AnalyzeOptions& options);
// These add only the flags of `fields`, unless that is empty.
void AddOptionFlags(CLI::App& app, DumpOptions& options,
                    std::initializer_list<std::string_view> fields = {});
void AddOptionFlags(CLI::App& app, ImportOptions& options,
                    std::initializer_list<std::string_view> fields = {});

}  // namespace headroom
