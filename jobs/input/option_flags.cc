#include "jobs/input/option_flags.h"

#include <algorithm>

#include "engine/base/option_table.h"
#include "engine/base/window.h"
#include "engine/extract/chunks/row_rules.h"
#include "engine/load/plan/definitions/renamer.h"
#include "engine/sizing/quantity.h"
#include "jobs/input/flags.h"
#include "jobs/input/resource_file.h"
#include "jobs/input/user_file.h"

namespace headroom {
namespace {

struct Flag {
  std::string names;
  std::string value_name;
  std::string help;
  Bounds bounds;
};

template <typename Options>
void AddRows(CLI::App& app, Options& options, std::initializer_list<std::string_view> fields = {});

// Each of these adds the flag for one type of value.

void AddFlag(CLI::App& app, const Flag& flag, bool& target) {
  app.add_flag(flag.names, target, flag.help);
}

// Bound to an optional itself, an empty text would count as none.
template <typename Text>
requires std::is_same_v<Text, std::string> || std::is_same_v<Text, std::optional<std::string>>
void AddFlag(CLI::App& app, const Flag& flag, Text& target) {
  app.add_option_function<std::string>(
         flag.names, [&target](const std::string& text) { target = text; }, flag.help)
      ->type_name(flag.value_name.empty() ? "TEXT" : flag.value_name);
}

template <typename Number>
requires std::is_same_v<Number, int> || std::is_same_v<Number, std::optional<int>>
void AddFlag(CLI::App& app, const Flag& flag, Number& target) {
  app.add_option(flag.names, target, flag.help)
      ->check(CLI::Range(flag.bounds.least, flag.bounds.most).description(""));
}

template <NamedEnum Enum>
void AddFlag(CLI::App& app, const Flag& flag, Enum& target) {
  AddChoice<Enum>(app, flag.names, target, flag.help);
}

template <NamedEnum Enum>
void AddFlag(CLI::App& app, const Flag& flag, std::optional<Enum>& target) {
  AddChoice<Enum>(app, flag.names, target, flag.help);
}

template <typename Duration>
requires std::is_same_v<Duration, std::chrono::seconds> ||
    std::is_same_v<Duration, std::optional<std::chrono::seconds>>
void AddFlag(CLI::App& app, const Flag& flag, Duration& target) {
  AddParsed(app, flag.names, target, ParseDuration, std::string(kDurationForm), flag.help)
      ->type_name(flag.value_name);
}

void AddFlag(CLI::App& app, const Flag& flag, std::vector<std::string>& target) {
  AddRepeated(
      app, flag.names, flag.value_name, flag.help,
      [&target](const std::string& text) { target.push_back(text); },
      flag.value_name.ends_with(",...") ? ',' : '\0');
}

template <NamedEnum Enum>
void AddFlag(CLI::App& app, const Flag& flag, std::vector<Enum>& target) {
  const auto add = [&target, name = flag.names](const std::string& text) {
    const auto value = ParseChoice<Enum>(text);
    if (!value) {
      throw CLI::ValidationError(
          fmt::format("{} must be some of {}, not \"{}\"", name, ChoicesOf<Enum>(), text));
    }
    target.push_back(*value);
  };
  AddRepeated(app, flag.names, flag.value_name,
              fmt::format("{} Some of: {}.", flag.help, ChoicesOf<Enum>()), add, ',');
}

void AddFlag(CLI::App& app, const Flag& /*flag*/, EncryptOptions& target) { AddRows(app, target); }

void AddFlag(CLI::App& app, const Flag& /*flag*/, PointInTime& target) { AddRows(app, target); }

void AddFlag(CLI::App& app, const Flag& flag, MaskOptions& target) {
  const auto read = [&target](const std::string& file) {
    target = ParseMaskFile(ReadUserFile(file), file);
  };
  app.add_option_function<std::string>(flag.names, read, flag.help)->type_name(flag.value_name);
}

void AddFlag(CLI::App& app, const Flag& flag, Content& target) {
  AddChoice<Content>(app, flag.names, target, flag.help);
  app.add_flag_callback(
         "--no-data", [&target] { target = Content::kSchema; },
         "Dumpling's name for --content schema")
      ->excludes(flag.names);
  app.add_flag_callback(
         "--no-schemas", [&target] { target = Content::kData; },
         "Dumpling's name for --content data")
      ->excludes(flag.names, "--no-data");
}

void AddFlag(CLI::App& app, const Flag& flag, std::vector<RenameRule>& target) {
  AddRepeated(app, flag.names, flag.value_name, flag.help,
              [&target, name = flag.names](const std::string& text) {
                target.push_back(ParseRenameFlag(text, name));
              });
}

void AddFlag(CLI::App& app, const Flag& flag, std::vector<RowRule>& target) {
  AddRepeated(app, flag.names, flag.value_name, "Only the rows that meet it, in every table",
              [&target](const std::string& condition) {
                target.push_back({"*.*", condition});
              });
  AddRepeated(app, "--table-where", "TABLES:CONDITION",
              "The same for the tables of one filter rule",
              [&target](const std::string& text) { target.push_back(ParseRowRuleFlag(text)); });
}

void AddFlag(CLI::App& app, const Flag& flag, std::optional<Window>& target) {
  const auto parse = [](std::string_view text) -> std::optional<Window> {
    const size_t dash = text.find('-');
    const auto start = ParseTimeOfDay(text.substr(0, dash));
    const auto end = ParseTimeOfDay(text.substr(dash + 1));
    if (dash == std::string_view::npos || !start || !end) return std::nullopt;
    return Window{*start, *end};
  };
  CLI::Option* hours =
      AddParsed(app, flag.names, target, parse, "two times of day such as 22:00-05:30", flag.help)
          ->type_name(flag.value_name);
  // The options' functions run in the order in which they were added.
  app.add_option_function<std::string>(
         "--time-zone",
         [&target](const std::string& zone) {
           if (target) target->time_zone = zone;
         },
         "The window's, such as Europe/Berlin; default UTC")
      ->type_name("NAME")
      ->needs(hours);
}

void AddFlag(CLI::App& app, const Flag& /*flag*/, CsvOptions& target) {
  const std::string group = app.option_defaults()->get_group();
  app.option_defaults()->group("One CSV or TSV file");
  AddRows(app, target);
  app.option_defaults()->group(group);
}

template <typename Options>
void AddRows(CLI::App& app, Options& options, std::initializer_list<std::string_view> fields) {
  ForEachOption<Options>([&](const auto& option) {
    if (!std::empty(fields) && std::ranges::count(fields, option.field) == 0) return;
    const size_t space = std::min(option.flags.find(' '), option.flags.size());
    const Flag flag{std::string(option.flags.substr(0, space)),
                    std::string(Trim(option.flags.substr(space))), std::string(option.help),
                    option.bounds};
    AddFlag(app, flag, options.*option.member);
  });
}

}  // namespace

void AddOptionFlags(CLI::App& app, DumpOptions& options,
                    std::initializer_list<std::string_view> fields) {
  AddRows(app, options, fields);
}

void AddOptionFlags(CLI::App& app, ArchiveOptions& options) { AddRows(app, options); }

void AddOptionFlags(CLI::App& app, RestoreTestOptions& options) { AddRows(app, options); }

void AddOptionFlags(CLI::App& app, AnalyzeOptions& options) { AddRows(app, options); }

void AddOptionFlags(CLI::App& app, ImportOptions& options,
                    std::initializer_list<std::string_view> fields) {
  AddRows(app, options, fields);
}

}  // namespace headroom
