#include "engine/load/checks/option_checks.h"

#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/table_decision.h"
#include "engine/runtime/hashed_options.h"

namespace headroom {
namespace {

// Returns a phrase such as "keepOld (--keep-old)".
template <typename Row>
std::string FieldAndFlag(const Row& option) {
  const std::string_view flags = option.flags.substr(0, option.flags.find(' '));
  return fmt::format("{} ({})", option.field, flags);
}

// Throws if `member` is set though `is_met` is false.
template <typename Value>
void Needs(const ImportOptions& options, Value ImportOptions::*member, bool is_met,
           std::string_view what) {
  ForEachOption<ImportOptions>([&](const auto& option) {
    if (!is_met && internal::IsSameMember(member, option.member) && IsSet(options, option))
      throw Error(Reason::kInvalidSpec, "{} does nothing without {}; remove it",
                  FieldAndFlag(option), what);
  });
}

}  // namespace

void CheckImportOptions(const ImportOptions& options) {
  using Import = ImportOptions;
  const IfExists if_exists = options.if_exists;
  if (options.verify == Verification::kRows && if_exists == IfExists::kAppend) {
    throw Error(Reason::kInvalidSpec,
                "verify Rows cannot tell appended rows from those that were there; use verify "
                "Counts, or another ifExists");
  }
  if (options.checkpoint_schema.empty())
    throw Error(Reason::kInvalidSpec, "the checkpoint schema needs a name");
  CheckCollationRules(options.collations);
  const bool replaces = ForLoadedTable(if_exists) == IfExists::kReplace;
  Needs(options, &Import::keep_old, if_exists == IfExists::kSwap, "ifExists (--if-exists) Swap");
  Needs(options, &Import::drop_extras, replaces, "ifExists (--if-exists) Replace or Swap");
  Needs(options, &Import::if_duplicate, if_exists == IfExists::kAppend,
        "ifExists (--if-exists) Append");
  Needs(options, &Import::run_triggers, !replaces,
        "a table that stays, as with ifExists (--if-exists) Append or Truncate");
  Needs(options, &Import::outside_references, !options.rename.empty(), "a rename (--rename)");

  constexpr std::string_view kDefinitions = "definitions, which content Data leaves out";
  const bool defines = options.content != Content::kData;
  Needs(options, &Import::definers, defines, kDefinitions);
  Needs(options, &Import::enable_events, defines, kDefinitions);
  Needs(options, &Import::outside_references, defines, kDefinitions);
  Needs(options, &Import::collations, defines, kDefinitions);
  constexpr std::string_view kRows = "rows, which content Schema leaves out";
  const bool fills = options.content != Content::kSchema;
  Needs(options, &Import::if_duplicate, fills, kRows);
  Needs(options, &Import::run_triggers, fills, kRows);
}

void RequireApplicable(const ImportOptions& options, InputKinds input) {
  ForEachOption<ImportOptions>([&](const auto& option) {
    if ((option.inputs & input) != 0 || !IsSet(options, option)) return;
    const char* kind = input == kFolderInput    ? "a dump's folder"
                       : input == kSqlFileInput ? "an SQL file"
                                                : "a CSV file";
    throw Error(Reason::kInvalidSpec, "{} does not apply to {}; remove it{}", FieldAndFlag(option),
                kind,
                option.field == "defaultDatabase" && input == kFolderInput
                    ? ", and choose the database with rename (--rename OLD=NEW)"
                    : "");
  });
}

void CheckSourceTimeZone(const ImportOptions& options, Connection& connection,
                         const std::string& stated) {
  const std::string& zone = options.source_time_zone;
  if (zone.empty()) return;
  if (!stated.empty()) {
    throw Error(Reason::kInvalidSpec,
                "the input says itself that its times are in the zone {}; remove sourceTimeZone "
                "(--source-time-zone)",
                Abbreviate(stated, 64));
  }
  if (connection.FirstRow(fmt::format("SELECT CONVERT_TZ(NOW(), '+00:00', {})", QuoteString(zone)))
          .at(0)
          .empty()) {
    throw Error(
        Reason::kInvalidSpec,
        "the server does not know the time zone \"{}\"; give sourceTimeZone (--source-time-zone) "
        "as an offset such as +02:00, or load the server's time zone tables",
        Abbreviate(zone, 64));
  }
}

}  // namespace headroom
