#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "engine/base/error.h"
#include "operator/plugin/commands.h"

namespace headroom::plugin {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// Adds kubectl's connection flags, which are passed on as they are.
void AddKubectlFlags(CLI::App& app, Arguments& flags) {
  const std::string group = "As for kubectl";
  for (const std::string names :
       {"-n,--namespace", "--kubeconfig", "--context", "--cluster", "--user", "-s,--server", "--as",
        "--as-group", "--as-uid", "--token", "--request-timeout", "--certificate-authority",
        "--client-certificate", "--client-key", "--tls-server-name", "--cache-dir"}) {
    const auto pass_on = [&flags, name = names.substr(names.find("--"))](const std::string& value) {
      flags.push_back(fmt::format("{}={}", name, value));
    };
    app.add_option_function<std::string>(names, pass_on)->trigger_on_parse()->group(group);
  }
  app.add_flag_callback("--insecure-skip-tls-verify",
                        [&flags] { flags.emplace_back("--insecure-skip-tls-verify"); })
      ->group(group);
}

int Main(int argc, char** argv) {
  CLI::App app("Follow and steer Headroom's resources.", "kubectl headroom");
  app.set_version_flag("--version", "kubectl headroom " HEADROOM_BUILD);
  app.require_subcommand(1);
  app.fallthrough();
  app.footer(
      "Examples:\n  kubectl headroom run nightly --wait\n  kubectl headroom status import/restore\n"
      "  kubectl headroom backups -A\n\n"
      "Exit status: 0 done, 1 the run or the command failed, 2 wrong usage.");
  Arguments flags;
  AddKubectlFlags(app, flags);

  Arguments words;
  std::string suffix;
  bool everywhere = false;
  bool stays = false;
  const auto add = [&](const char* name, const char* help, const char* names, const char* target) {
    CLI::App* command = app.add_subcommand(name, help);
    command->add_option(names, words, target)->expected(1, 2);
    return command;
  };
  CLI::App* status = add("status", "Show progress, plan, attempts, and what to do next", "resource",
                         "KIND/NAME; by default a list of all");
  CLI::App* logs = add("logs", "Print the logs of all attempts and pods", "resource", "KIND/NAME");
  CLI::App* run = add("run", "Start a run of a Schedule", "schedule,--from-schedule", "Its name");
  CLI::App* resume =
      add("resume", "Let a failed or suspended resource go on", "resource", "KIND/NAME");
  CLI::App* backups = add("backups", "List the dumps that exist", "schedule", "By default, of all");
  for (CLI::App* command : {logs, resume}) command->get_option("resource")->required();
  run->get_option("schedule")->required();
  logs->add_flag("-f,--follow", stays, "Go on until the run ends");
  run->add_option("--name", suffix, "What follows the Schedule's name; by default the time");
  for (CLI::App* command : {run, resume})
    command->add_flag("-w,--wait", stays, "Follow the run to its end; Ctrl-C leaves it running");
  for (CLI::App* command : {status, backups}) {
    command->add_flag("-A,--all-namespaces", everywhere, "List those of every namespace")
        ->excludes(command == status ? "resource" : "schedule");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }

  const Kubectl kubectl(flags);
  const std::string target = fmt::to_string(fmt::join(words, "/"));
  const bool is_well = status->parsed()   ? ShowStatus(kubectl, target, everywhere)
                       : logs->parsed()   ? ShowLogs(kubectl, target, stays)
                       : run->parsed()    ? RunSchedule(kubectl, target, suffix, stays)
                       : resume->parsed() ? Resume(kubectl, target, stays)
                                          : ShowBackups(kubectl, target, everywhere);
  return is_well ? 0 : kFailed;
}

}  // namespace
}  // namespace headroom::plugin

int main(int argc, char** argv) try {
  return headroom::plugin::Main(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  const bool is_usage = dynamic_cast<const headroom::Error*>(&error) != nullptr;
  return is_usage ? headroom::plugin::kWrongUsage : headroom::plugin::kFailed;
}
