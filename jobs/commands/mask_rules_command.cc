#include "jobs/commands/mask_rules_command.h"

#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/extract/copies/copy_plan.h"
#include "jobs/input/requests.h"

namespace headroom {
namespace {

// The rules may be pasted into a resource, where YAML takes some words for other types.
std::string AsYaml(const std::string& text) {
  static const RE2 kPlain(R"([A-Za-z_][\w.]*)");
  static const RE2 kReserved("(?i)null|true|false|y|n|yes|no|on|off");
  if (RE2::FullMatch(text, kPlain) && !RE2::FullMatch(text, kReserved)) return text;
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

}  // namespace

void PrintMaskRules(const Invocation& invocation) {
  const JobRequest request = RequestFromFlags(invocation);
  std::vector<MaskRule> rules = SuggestMissingRules(request, {});
  if (!request.dump.IsMasked()) {
    fmt::print(
        "# These are guesses by name and type: read each line. Refuse fails the dump until it is "
        "replaced.\n"
        "# The masks are Keep, Null, Constant, Hash, Email, Name, Digits and DateShift.\nrules:\n");
  } else if (rules.empty()) {
    spdlog::info("Every column has a rule.");
  }
  for (MaskRule& rule : rules) {
    std::ranges::transform(rule.columns, rule.columns.begin(), AsYaml);
    fmt::print("- {{tables: {}, columns: [{}], as: {}}}\n", AsYaml(rule.tables),
               fmt::join(rule.columns, ", "), AsYaml(std::string(NameOf(rule.kind))));
  }
}

}  // namespace headroom
