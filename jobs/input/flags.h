#pragma once

// These functions add kinds of flags, and the groups of them that several commands share. Each
// target must outlive the parsing.

#include <CLI/CLI.hpp>

#include "jobs/input/command_line.h"

namespace headroom {

// `parse` returns an empty optional for bad text, which `expected` then describes.
template <typename Target, typename Parse>
CLI::Option* AddParsed(CLI::App& app, const std::string& names, Target& target, Parse parse,
                       const std::string& expected, const std::string& help) {
  const auto assign = [=, &target](const std::string& text) {
    const auto value = parse(text);
    if (!value) {
      throw CLI::ValidationError(fmt::format("{} must be {}, not \"{}\"",
                                             names.substr(0, names.find(',')), expected, text));
    }
    target = *value;
  };
  return app.add_option_function<std::string>(names, assign, help);
}

// MySQL's clients write VERIFY_CA, and Dumpling writes no-compression.
template <typename Enum>
std::optional<Enum> ParseChoice(std::string text) {
  std::erase_if(text, [](char c) { return c == '-' || c == '_'; });
  return ParseEnum<Enum>(text == "nocompression" ? "none" : text);
}

template <typename Enum, typename Target>
void AddChoice(CLI::App& app, const std::string& names, Target& target, const std::string& help) {
  AddParsed(app, names, target, ParseChoice<Enum>, "one of " + ChoicesOf<Enum>(), help)
      ->type_name(ToLower(fmt::format("{}", fmt::join(EnumNames(Enum{}), "|"))));
}

// Adds a flag that may be repeated. Each occurrence passes one value to `add`, in the order given.
void AddRepeated(CLI::App& app, const std::string& names, const std::string& type,
                 const std::string& help, const std::function<void(const std::string&)>& add,
                 char delimiter = '\0');
// Adds a flag that takes a duration above zero.
void AddTimeLimit(CLI::App& app, const std::string& name,
                  std::optional<std::chrono::seconds>& target, const std::string& help);

void AddSecrets(CLI::App& app, LoginFlags& login);
void AddConnection(CLI::App& app, LoginFlags& login);
void AddSelection(CLI::App& app, JobSpec& spec, const std::string& filter_names);
// Adds those of the limits that also hold for a job with no threads.
void AddProcessLimits(CLI::App& app, JobSpec& spec);
void AddLimits(CLI::App& app, JobSpec& spec);
void AddPace(CLI::App& app, PaceOptions& pace);

void AddRun(CLI::App& app, Invocation& invocation);
void AddParallelism(CLI::App& app, JobSpec& spec);
// Adds the flags of a spread run's steps, with --deal if `with_deal_flag` is set.
void AddSteps(CLI::App& app, Invocation& invocation, bool with_deal_flag);

void AddS3(CLI::App& app, s3::Values& options);

}  // namespace headroom
