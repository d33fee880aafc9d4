#include "jobs/input/command_line.h"

#include <cstring>
#include <iostream>
#include <span>

#include "jobs/input/completion.h"
#include "jobs/input/examples.h"
#include "jobs/input/flags.h"
#include "jobs/input/option_flags.h"

namespace headroom {
namespace {

class Parser {
 public:
  explicit Parser(const std::string& version) {
    app_.set_help_flag("--help", "Print this help");  // -h is the host.
    app_.set_version_flag("-V,--version", "headroom " + version);
    app_.require_subcommand(1);
    app_.footer(
        "Exit status: 0 done, 1 failed for good, 2 wrong usage or spec, 3 the dump or the archive "
        "is partial, 75 "
        "worth retrying.");
    app_.failure_message([](const CLI::App* app, const CLI::Error& error) {
      std::string message = CLI::FailureMessage::simple(app, error);
      s3::HideKeys(message);
      return message;
    });
    AddDump();
    AddImport();
    AddAnalyze();
    AddRestoreTest();
    AddArchive();
    AddChanges();
    AddMaskRules();
    AddPlan();
    AddVerify();
    AddInventory();
    AddPrune();
    AddCheckpoints();
    AddOthers();
    AddAboutItself();
    for (CLI::App* command : app_.get_subcommands([](CLI::App* /*any*/) { return true; })) {
      if (const std::string examples = ExamplesOf(command->get_name()); !examples.empty())
        command->footer(examples + "\n\n" + app_.get_footer());
    }
  }

  std::variant<Invocation, int> Parse(int argc, char** argv) {
    try {
      if (argc > 1) RequireCommand(argv[1]);
      app_.parse(argc, argv);
      if (!answer_) return invocation_;
      std::cout << *answer_;
      return kExitDone;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kExitDone : kExitUsage;
    }
  }

 private:
  void RequireCommand(const std::string& word) {
    const auto is_named = [&](CLI::App* command) { return command->check_name(word); };
    if (word.starts_with('-') || !app_.get_subcommands(is_named).empty()) return;
    const std::string nearest = NearestCommand(app_, word);
    throw CLI::ValidationError(
        fmt::format("There is no command \"{}\".{}", word,
                    nearest.empty() ? "" : " Did you mean " + nearest + "?"));
  }

  CLI::App& AddCommand(const std::string& name, Command command, const std::string& help,
                       JobKind kind = JobKind::kDump, CLI::App* parent = nullptr) {
    CLI::App& app = *(parent == nullptr ? app_ : *parent).add_subcommand(name, help);
    app.preparse_callback([this, command, kind](size_t) {
      invocation_.command = command;
      invocation_.spec.kind = kind;
    });
    AddChoice<LogFormat>(app, "--log-format,--logfmt", invocation_.log_format,
                         "Default: text at a terminal, otherwise json");
    return app;
  }

  void AddCommon(CLI::App& app, const std::string& filter_names = "-f,--filter") {
    AddConnection(app, invocation_.login);
    AddSelection(app, invocation_.spec, filter_names);
    AddLimits(app, invocation_.spec);
    if (app.get_name() != "analyze") AddS3(app, invocation_.s3_options);
  }

  void AddSpread(CLI::App& app) {
    AddParallelism(app, invocation_.spec);
    AddSteps(app, invocation_, /*with_deal_flag=*/app.get_name() == "analyze");
  }

  void AddIdentity(CLI::App& app) {
    AddRepeated(app, "--identity", "FILE",
                "A file of age private keys, for an encrypted dump; - is standard input",
                [this](const std::string& file) { invocation_.identity_files.push_back(file); });
  }

  void AddMaskKey(CLI::App& app) {
    app.add_option("--mask-key-file", invocation_.mask_key_file,
                   "A file with the masks' secret key")
        ->type_name("FILE");
  }

  void AddCompanion(CLI::App& app, const std::string& name, const std::string& help) {
    const auto parse = [](const std::string& path) {
      return path.empty() ? std::nullopt : std::optional(StorageSpec{path});
    };
    AddParsed(app, name, invocation_.spec.companion, parse, "a folder or an s3:// URL", help)
        ->type_name("PATH");
  }

  void AddDump() {
    CLI::App& app =
        AddCommand("dump", Command::kWork, "Dump tables to a folder or to S3", JobKind::kDump);

    app.add_option("-o,--output", invocation_.spec.path,
                   "A new or empty folder, or s3://BUCKET/PREFIX")
        ->type_name("PATH")
        ->check([](const std::string& path) {
          return std::string(
              path == "-" ? "a dump is many files, and cannot go to standard output; name a folder"
                          : "");
        })
        ->required();
    AddOptionFlags(app, invocation_.spec.dump);
    AddMaskKey(app);
    AddRun(app, invocation_);
    AddCommon(app);
    AddPace(app, invocation_.spec.pace);
    AddSpread(app);
  }

  void AddImport() {
    CLI::App& app = AddCommand("import", Command::kWork,
                               "Load a dump, each row once, and analyze it", JobKind::kImport);
    app.alias("restore");
    app.add_option("-i,--input", invocation_.spec.path,
                   "A dump's folder, an SQL or CSV file, or - for SQL on standard input")
        ->type_name("PATH")
        ->required();
    app.add_flag("--latest", invocation_.spec.latest,
                 "Take the newest complete dump under that path");
    AddIdentity(app);
    AddCompanion(app, "--logs", "An archive of the binary log, to apply up to --until or --before");
    AddOptionFlags(app, invocation_.spec.import);
    AddRun(app, invocation_);
    AddCommon(app);
    AddPace(app, invocation_.spec.pace);
    AddSpread(app);
  }

  void AddAnalyze() {
    CLI::App& app = AddCommand("analyze", Command::kWork, "Refresh tables' statistics, worst first",
                               JobKind::kAnalyze);
    AddOptionFlags(app, invocation_.spec.analyze);
    AddCommon(app);
    AddPace(app, invocation_.spec.pace);
    AddSpread(app);
  }

  void AddRestoreTest() {
    CLI::App& app = AddCommand("restore-test", Command::kWork,
                               "Restore a dump into scratch databases, compare it, and clean up",
                               JobKind::kRestoreTest);
    app.add_option("-i,--input", invocation_.spec.path,
                   "A dump's folder, or a folder above dumps for the latest of them")
        ->type_name("PATH")
        ->required();
    const CLI::Option* latest =
        app.add_flag("--latest", invocation_.spec.latest,
                     "Look below the path for the newest dump; on unless it is --latest=false");
    app.callback(
        [this, latest] { invocation_.spec.latest = invocation_.spec.latest || latest->empty(); });
    AddIdentity(app);
    AddOptionFlags(app, invocation_.spec.restore_test);
    AddCommon(app);
    AddPace(app, invocation_.spec.pace);
  }

  void AddArchive() {
    CLI::App& app = AddCommand("archive", Command::kWork,
                               "Copy the binary log to a folder or to S3", JobKind::kBinlogArchive);
    app.add_option("-o,--output", invocation_.spec.path,
                   "The archive's folder, or s3://BUCKET/PREFIX")
        ->type_name("PATH")
        ->required();
    AddCompanion(app, "--dumps", "Where the server's dumps are, to report what can be restored");
    AddOptionFlags(app, invocation_.spec.archive);
    AddConnection(app, invocation_.login);
    AddProcessLimits(app, invocation_.spec);
    AddS3(app, invocation_.s3_options);
  }

  void AddChanges() {
    CLI::App& app = AddCommand("changes", Command::kChanges,
                               "List an archive's transactions, by time and table");
    app.add_option("path", invocation_.spec.path, "The archive's folder, or s3://BUCKET/PREFIX")
        ->required();
    const std::string form = "a time with its zone, such as 2026-01-31T08:00:00Z";
    AddParsed(app, "--since", invocation_.since, ParseInstant, form, "The first moment to list")
        ->type_name("TIME");
    AddParsed(app, "--until", invocation_.until, ParseInstant, form, "The last moment to list")
        ->type_name("TIME");
    AddIdentity(app);
    AddSelection(app, invocation_.spec, "-f,--filter");
    AddS3(app, invocation_.s3_options);
  }

  void AddMaskRules() {
    CLI::App& app = AddCommand("mask-rules", Command::kMaskRules,
                               "Print a mask rule for each column, or for those that --mask lacks");
    AddOptionFlags(app, invocation_.spec.dump, {"mask"});
    AddConnection(app, invocation_.login);
    AddSelection(app, invocation_.spec, "-f,--filter");
  }

  void AddPlan() {
    CLI::App& app =
        AddCommand("plan", Command::kPlan, "Print the sizing and its reasons; change nothing");
    CLI::Option* file =
        app.add_option("-f,--file", invocation_.file, "A resource to size, without connecting")
            ->type_name("FILE");
    AddChoice<JobKind>(app, "--kind", invocation_.spec.kind, "Default dump");
    app.add_option("-i,--input", invocation_.spec.path, "The dump's folder, for an import")
        ->type_name("PATH");
    file->excludes("--kind");
    AddIdentity(app);
    AddCommon(app, "--filter");
    AddParallelism(app, invocation_.spec);
  }

  void AddVerify() {
    CLI::App& app = AddCommand("verify", Command::kVerify,
                               "Check a dump's files against its manifest; with a connection, its "
                               "rows against the server's",
                               JobKind::kImport);
    app.add_option("path", invocation_.spec.path, "The dump's folder")->required();
    AddIdentity(app);
    AddOptionFlags(app, invocation_.spec.import, {"rename", "csv"});
    AddCommon(app);
  }

  void AddInventory() {
    for (CLI::App* app :
         {&AddCommand("list", Command::kList, "List the dumps in a folder and below it"),
          &AddCommand("inspect", Command::kInspect, "Show one dump's snapshot and tables")}) {
      app->add_option("path", invocation_.spec.path, "A folder, or s3://BUCKET/PREFIX")->required();
      AddS3(*app, invocation_.s3_options);
    }
  }

  void AddPrune() {
    CLI::App& app =
        AddCommand("prune", Command::kPrune, "Remove old dumps, but never the last good one");
    PruneOptions& prune = invocation_.prune;
    app.add_option("path", invocation_.spec.path,
                   "The folder, or s3://BUCKET/PREFIX, just above the dumps")
        ->required();
    app.add_option("--keep-last", prune.keep_last, "Keep this many, whatever their age")
        ->check(CLI::Range(1, kMostKept).description(""));
    AddTimeLimit(app, "--max-age", prune.max_age, "Keep every dump that is younger, such as 30d");
    AddRepeated(app, "--keep", "FOLDER", "Keep this one whatever the limits",
                [&prune](const std::string& name) { prune.keep.push_back(name); });
    const auto parse = [](const std::string& text) {
      return Contains(text, "/") ? std::optional(text) : std::nullopt;
    };
    AddParsed(app, "--schedule", invocation_.schedule, parse, "NAMESPACE/NAME",
              "Prune this Schedule's dumps; default: those of none")
        ->type_name("NAMESPACE/NAME");
    app.add_flag("--dry-run", prune.dry_run, "List what would be removed, and change nothing");
    AddS3(app, invocation_.s3_options);
  }

  void AddCheckpoints() {
    CLI::App* parent = app_.add_subcommand("checkpoints", "List or remove imports' checkpoints")
                           ->require_subcommand(1);
    CLI::App& list =
        AddCommand("list", Command::kListCheckpoints, "List the runs that the server remembers",
                   JobKind::kImport, parent);
    CLI::App& remove = AddCommand("remove", Command::kRemoveCheckpoints,
                                  "Forget runs; their tables stay", JobKind::kImport, parent);
    remove.add_option("id", invocation_.run_ids, "As listed")->required();
    remove.add_flag("--force", invocation_.force, "Also a run that is unfinished");
    for (CLI::App* app : {&list, &remove}) {
      AddOptionFlags(*app, invocation_.spec.import, {"checkpointSchema"});
      AddConnection(*app, invocation_.login);
    }
  }

  void AddOthers() {
    CLI::App& run =
        AddCommand("run", Command::kRun, "Run a job's resource, such as a Dump, without a cluster");
    run.add_option("-f,--file", invocation_.file, "The resource; - is standard input")
        ->type_name("FILE")
        ->required();
    run.add_option("--volume", invocation_.volume,
                   "The folder that stands for its volume; default .")
        ->type_name("PATH");
    run.add_flag("--restart", invocation_.restart, "Forget the run's earlier work");
    AddIdentity(run);
    AddMaskKey(run);
    AddSecrets(run, invocation_.login);
    AddS3(run, invocation_.s3_options);
    AddSteps(run, invocation_, /*with_deal_flag=*/true);

    CLI::App& job = AddCommand("job", Command::kJob, "Run one attempt in a pod, for the operator");
    job.add_option("assignment", invocation_.file, "The operator's assignment")->required();
    job.add_option("--outcome-file", invocation_.outcome_file, "Where to leave the outcome")
        ->type_name("FILE");
  }

  void AddAboutItself() {
    CLI::App& help = *app_.add_subcommand("help", "Print a command's help");
    help.add_option("command", topic_, "Such as dump");
    help.callback([this] {
      if (!topic_.empty()) RequireCommand(topic_.front());
      CLI::App* command = &app_;
      for (const std::string& name : topic_) command = command->get_subcommand(name);
      answer_ = command->get_formatter()->make_help(
          command, topic_.empty() ? "headroom" : fmt::format("headroom {}", fmt::join(topic_, " ")),
          CLI::AppFormatMode::Normal);
    });
    app_.add_subcommand("version", "Print the version")->callback([this] {
      answer_ = app_.version() + "\n";
    });
    CLI::App& completion = *app_.add_subcommand("completion", "Print a shell's completion script");
    AddChoice<Shell>(completion, "shell", shell_, "Source the script in that shell");
    completion.get_option("shell")->required();
    completion.callback([this] { answer_ = CompletionScript(app_, shell_); });
  }

  CLI::App app_{
      "Dump, import and analyze TiDB, MySQL and MariaDB without getting anything OOM-killed.",
      "headroom"};
  Invocation invocation_;
  std::vector<std::string> topic_;
  Shell shell_ = Shell::kBash;
  std::optional<std::string> answer_;  // It is set by a command that only prints something.
};

void HidePassword(std::span<char*> arguments, const std::string& password) {
  bool follows_flag = false;
  for (char* argument : arguments) {
    const std::string_view text = argument;
    const bool is_flag = text == "-p" || text == "--password";
    const bool holds_it = follows_flag || text.starts_with("-p") || text.starts_with("--password=");
    if (!is_flag && holds_it && text.ends_with(password)) {
      std::memset(argument + text.size() - password.size(), 'x', password.size());
    }
    follows_flag = is_flag;
  }
}

}  // namespace

std::variant<Invocation, int> ParseCommandLine(int argc, char** argv, const std::string& version) {
  auto parsed = Parser(version).Parse(argc, argv);
  if (const auto* invocation = std::get_if<Invocation>(&parsed);
      invocation != nullptr && invocation->login.password) {
    HidePassword({argv, static_cast<size_t>(argc)}, *invocation->login.password);
  }
  for (char* argument : std::span(argv, argc)) s3::HideKeys({argument, std::strlen(argument)});
  return parsed;
}

}  // namespace headroom
