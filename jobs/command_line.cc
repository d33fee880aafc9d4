#include "jobs/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>
#include <span>

#include "engine/dump/row_rules.h"
#include "engine/import/renamer.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/table_filter.h"

namespace headroom {
namespace {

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

template <typename Enum, typename Target>
void AddChoice(CLI::App& app, const std::string& names, Target& target, const std::string& help) {
  // MySQL's clients write VERIFY_CA, and Dumpling writes no-compression.
  const auto parse = [](std::string text) {
    std::erase_if(text, [](char c) { return c == '-' || c == '_'; });
    return ParseEnum<Enum>(text == "nocompression" ? "none" : text);
  };
  AddParsed(app, names, target, parse, "one of " + ChoicesOf<Enum>(), help)
      ->type_name(ToLower(fmt::format("{}", fmt::join(EnumNames(Enum{}), "|"))));
}

void AddSize(CLI::App& app, const std::string& name, std::optional<Bytes>& target,
             const std::string& help) {
  AddParsed(app, name, target, ParseBytes, "a quantity such as 128Mi or 16Gi", help)
      ->type_name("SIZE");
}

// Each occurrence takes one value, in the order given.
void AddRepeated(CLI::App& app, const std::string& names, const std::string& type,
                 const std::string& help, const std::function<void(const std::string&)>& add,
                 char delimiter = '\0') {
  app.add_option_function<std::vector<std::string>>(
         names,
         [add](const std::vector<std::string>& values) { std::ranges::for_each(values, add); },
         help)
      ->type_name(type)
      ->allow_extra_args(false)
      ->delimiter(delimiter);
}

void AddSecrets(CLI::App& app, LoginFlags& login) {
  app.option_defaults()->group("Connection");
  app.add_option_function<std::vector<std::string>>(
         "-p,--password",
         [&login](const std::vector<std::string>& values) {
           login.ask_password = values.empty() || values.back().empty();
           if (!login.ask_password) login.password = values.back();
         },
         "Alone, asks for the password. MYSQL_PWD and the files below are safer than a value here")
      ->expected(0, 1)
      ->allow_extra_args(false);
  app.add_option("--password-file", login.password_file, "A file that holds the password")
      ->type_name("FILE");
  app.add_option("--defaults-file", login.defaults_file,
                 "A MySQL option file with a [client] group")
      ->type_name("FILE");
  app.add_option("--ca,--ssl-ca", login.ca_file,
                 "The CA to verify the server with; implies verifyca")
      ->type_name("FILE");
  app.add_option("--cert,--ssl-cert", login.cert_file, "The client's certificate")
      ->type_name("FILE");
  app.add_option("--key,--ssl-key", login.key_file, "The client's private key")->type_name("FILE");
}

void AddConnection(CLI::App& app, LoginFlags& login) {
  app.option_defaults()->group("Connection");
  app.add_option("-h,--host", login.host, "Default 127.0.0.1");
  app.add_option("-P,--port", login.port, "Default 3306")
      ->check(CLI::Range(1, 65535).description(""));
  app.add_option("-S,--socket", login.socket, "A Unix socket, in place of host and port")
      ->type_name("FILE");
  app.add_option("-u,--user", login.user, "Default root");
  AddChoice<TlsMode>(app, "--tls-mode,--ssl-mode", login.tls_mode, "Default preferred");
  AddSecrets(app, login);
}

void AddSelection(CLI::App& app, JobSpec& spec, const std::string& filter_names) {
  app.option_defaults()->group("Selection");
  AddRepeated(
      app, "-B,--database", "NAME", "A whole database; default: all but the system's",
      [&spec](const std::string& name) {
        spec.tables.push_back(TableFilter::RuleForDatabase(name));
      },
      ',');
  AddRepeated(
      app, "-T,--tables-list", "DB.TABLE", "Tables, separated by commas",
      [&spec](const std::string& name) { spec.tables.push_back(name); }, ',');
  AddRepeated(app, filter_names, "RULE",
              "A rule such as 'shop.*' or '!shop.tmp_*'; the last match wins",
              [&spec](const std::string& rule) { spec.tables.push_back(rule); });
}

void AddLimits(CLI::App& app, JobSpec& spec) {
  app.option_defaults()->group("Limits");
  app.add_option("-t,--threads", spec.limits.max_threads, "A ceiling, never a promise; default 8")
      ->check(CLI::Range(1, kMaxThreads).description(""));
  AddSize(app, "--memory-limit", spec.limits.job_memory,
          "For this whole process; default: its cgroup's, or 256Mi");
  AddSize(app, "--server-memory-limit", spec.limits.server_memory,
          "The server's; without it, at most 4 threads");
  AddParsed(app, "--cpu-limit", spec.limits.job_millicores, ParseMillicores,
            "a quantity such as 500m or 2", "The cores to plan for; default: the cgroup's")
      ->type_name("CORES");
  app.add_option("--max-attempts", spec.max_attempts, "Default 6")
      ->check(CLI::Range(1, 100).description(""));
  const auto add_variable = [&spec](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw CLI::ValidationError(fmt::format("--param takes NAME=VALUE, not \"{}\"", text));
    spec.session_variables[text.substr(0, equals)] = text.substr(equals + 1);
  };
  AddRepeated(app, "--param", "NAME=VALUE", "A session variable for every connection",
              add_variable);
  AddRepeated(app, "--params", "NAME=VALUE,...", "Several, as Dumpling takes them", add_variable,
              ',');
  app.add_option_function<std::string>(
         "--tidb-mem-quota-query",
         [&spec](const std::string& bytes) {
           spec.session_variables["tidb_mem_quota_query"] = bytes;
         },
         "Dumpling's name for that --param; default: the plan's quota")
      ->type_name("BYTES");
}

void AddRun(CLI::App& app, Invocation& invocation) {
  app.add_option("--run-id", invocation.spec.run_id,
                 "Names the run: the same ID resumes it, or finds it done");
  app.add_flag("--restart", invocation.restart, "Forget the run's earlier work");
}

void AddContent(CLI::App& app, Content& content) {
  AddChoice<Content>(app, "--content", content, "Definitions, rows or both; default all");
  app.add_flag_callback(
         "--no-data", [&content] { content = Content::kSchema; },
         "Dumpling's name for --content schema")
      ->excludes("--content");
  app.add_flag_callback(
         "--no-schemas", [&content] { content = Content::kData; },
         "Dumpling's name for --content data")
      ->excludes("--content", "--no-data");
}

void AddRename(CLI::App& app, ImportOptions& import) {
  AddRepeated(
      app, "--rename", "OLD=NEW", "A database, or a database.table",
      [&import](const std::string& text) { import.rename.push_back(ParseRenameFlag(text)); });
}

void AddCheckpointSchema(CLI::App& app, ImportOptions& import) {
  app.add_option("--checkpoint-schema", import.checkpoint_schema,
                 "The database that holds the checkpoints; default _headroom")
      ->type_name("NAME");
}

void AddCsv(CLI::App& app, CsvOptions& csv) {
  app.option_defaults()->group("One CSV or TSV file");
  app.add_option("--table", csv.table, "The table that takes its rows")->type_name("DB.TABLE");
  app.add_option("--separator", csv.separator,
                 "One character, or tab; default: as the header shows");
  app.add_option("--encoding", csv.encoding,
                 "As iconv names it, such as WINDOWS-1252; default UTF-8");
  app.add_flag("--backslash-escapes", csv.backslash_escapes,
               "Read \\n, \\t, \\N and the like as LOAD DATA does");
  app.add_flag("--no-quotes", csv.no_quotes, "Quotes are plain text, as in many TSV files");
  app.add_flag("--trim-spaces", csv.trim_spaces, "Remove the spaces around text without quotes");
  app.add_option("--header-line", csv.header_line,
                 "Default: the first that names the table's columns")
      ->check(CLI::Range(1, kLastHeaderLine).description(""));
  AddRepeated(
      app, "--columns", "NAME,...", "The columns of a file that has no header",
      [&csv](const std::string& name) { csv.columns.push_back(name); }, ',');
  AddChoice<DateOrder>(app, "--date-order", csv.date_order, "For dates such as 01/02/2024");
  AddChoice<DecimalMark>(app, "--decimal-mark", csv.decimal_mark, "For numbers such as 1,234");
  // Bound to the optional itself, an empty text would count as none.
  app.add_option_function<std::string>(
      "--null-text", [&csv](const std::string& text) { csv.null_text = text; },
      "A cell that stands for NULL, such as NULL or NA");
  AddChoice<EmptyCells>(app, "--empty-cells", csv.empty_cells,
                        "What an empty cell is in a text column that allows NULL");
}

void AddS3(CLI::App& app, s3::Values& options) {
  app.option_defaults()->group("S3, unless the URL has an option of the same name");
  const auto add = [&](const std::string& name, const std::string& type, const std::string& help) {
    app.add_option_function<std::string>(
           "--s3." + name, [&options, name](const std::string& value) { options[name] = value; },
           help)
        ->type_name(type);
  };
  const auto add_switch = [&](const std::string& name, const std::string& help) {
    app.add_flag_function(
        "--s3." + name, [&options, name](int64_t on) { options[name] = on > 0 ? "true" : "false"; },
        help);
  };
  add("endpoint", "URL", "Such as http://minio:9000; default AWS");
  add("region", "NAME", "Default: the bucket's");
  add_switch("force-path-style",
             "Or =false for the bucket in the host name; default with an endpoint");
  add("provider", "NAME", "Dumpling's way to choose that");
  add("ca", "FILE", "The CA to verify the endpoint with");
  add("storage-class", "NAME", "Such as STANDARD_IA");
  add("sse", "AES256|aws:kms", "Server-side encryption");
  add("sse-kms-key-id", "ID", "The KMS key; implies aws:kms");
  add("acl", "NAME", "A canned ACL");
  add("profile", "NAME", "Of the files in ~/.aws");
  add("credentials-dir", "PATH", "Holds the files AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  add_switch("instance-role", "Take the keys from EC2's instance metadata service");
  add("role-arn", "ARN", "A role to assume with the keys");
  add("external-id", "ID", "The one that the role asks for");
}

class Parser {
 public:
  Parser() {
    app_.set_help_flag("--help", "Print this help");  // -h is the host.
    app_.set_version_flag("-V,--version", "headroom " HEADROOM_VERSION);
    app_.require_subcommand(1);
    app_.footer(
        "Exit status: 0 done, 1 failed for good, 2 wrong usage or spec, 75 worth retrying.");
    app_.failure_message([](const CLI::App* app, const CLI::Error& error) {
      std::string message = CLI::FailureMessage::simple(app, error);
      s3::HideKeys(message);
      return message;
    });
    AddDump();
    AddImport();
    AddAnalyze();
    AddPlan();
    AddVerify();
    AddInventory();
    AddCheckpoints();
    AddOthers();
  }

  std::variant<Invocation, int> Parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      return invocation_;
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kExitDone : kExitUsage;
    }
  }

 private:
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

  void AddDump() {
    CLI::App& app =
        AddCommand("dump", Command::kWork, "Dump tables to a folder or to S3", JobKind::kDump);
    DumpOptions& dump = invocation_.spec.dump;
    app.add_option("-o,--output", invocation_.spec.path,
                   "A new or empty folder, or s3://BUCKET/PREFIX")
        ->type_name("PATH")
        ->required();
    AddChoice<Format>(app, "--format,--filetype", dump.format, "Default sql");
    AddChoice<Compression>(app, "--compression,--compress,-c", dump.compression, "Default zstd");
    AddChoice<Consistency>(app, "--consistency", dump.consistency, "Default auto");
    app.add_option("--snapshot", dump.snapshot,
                   "On TiDB, the TSO or the time in UTC to read at; default now")
        ->type_name("WHEN");
    AddParsed(app, "--max-block-time", dump.max_block_time, ParseDuration,
              "a duration such as 30s or 5m",
              "How long DDL may wait for the dump before it gives way; default 10s")
        ->type_name("DURATION");
    AddContent(app, dump.content);
    AddRepeated(app, "--where", "CONDITION", "Only the rows that meet it, in every table",
                [&dump](const std::string& condition) {
                  dump.where.push_back({"*.*", condition});
                });
    AddRepeated(app, "--table-where", "TABLES:CONDITION",
                "The same for the tables of one filter rule",
                [&dump](const std::string& text) { dump.where.push_back(ParseRowRuleFlag(text)); });
    app.add_flag("--users", dump.users,
                 "Also every account, with its grants and its password's hash");
    AddRun(app, invocation_);
    AddCommon(app);
  }

  void AddImport() {
    CLI::App& app = AddCommand("import", Command::kWork,
                               "Load a dump, each row once, and analyze it", JobKind::kImport);
    ImportOptions& import = invocation_.spec.import;
    app.add_option("-i,--input", invocation_.spec.path,
                   "A dump's folder, an SQL or CSV file, or - for SQL on standard input")
        ->type_name("PATH")
        ->required();
    AddRename(app, import);
    AddChoice<IfExists>(app, "--if-exists", import.if_exists,
                        "For a table that is there; default fail");
    AddChoice<AnalyzePolicy>(app, "--analyze", import.analyze, "Default required");
    AddChoice<Definers>(app, "--definers", import.definers,
                        "Of views, routines, triggers and events; default keep");
    app.add_flag("--enable-events", import.enable_events,
                 "Leave events enabled; by default they are created disabled");
    app.add_flag("--skip-unsupported", import.skip_unsupported,
                 "Go on without what the server cannot hold, such as a trigger on TiDB");
    AddContent(app, import.content);
    app.add_flag("--users", import.users, "Also create the dump's accounts that the server lacks");
    AddChoice<Verification>(app, "--verify", import.verify,
                            "What to compare with the dump after loading; default counts");
    AddCheckpointSchema(app, import);
    app.add_flag("--dry-run", import.dry_run,
                 "Make every check, list what would be dropped, and change nothing");
    app.add_option("-D,--default-database", import.default_database,
                   "The database of an SQL file that has no USE")
        ->type_name("NAME");
    AddRun(app, invocation_);
    AddCsv(app, import.csv);
    AddCommon(app);
  }

  void AddAnalyze() {
    CLI::App& app = AddCommand("analyze", Command::kWork, "Refresh tables' statistics, worst first",
                               JobKind::kAnalyze);
    AnalyzeOptions& analyze = invocation_.spec.analyze;
    app.add_flag("--stale-only", analyze.stale_only,
                 "Skip tables unchanged since they were analyzed");
    app.add_flag("--histograms", analyze.histograms,
                 "Also build column histograms, from a bounded sample");
    AddParsed(app, "--max-duration", analyze.max_duration, ParseDuration,
              "a duration such as 90s or 1h30m", "Stop after this long, and report what is left")
        ->type_name("DURATION");
    AddCommon(app);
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
    AddCommon(app, "--filter");
  }

  void AddVerify() {
    CLI::App& app = AddCommand("verify", Command::kVerify,
                               "Check a dump's files against its manifest; with a connection, its "
                               "rows against the server's",
                               JobKind::kImport);
    app.add_option("path", invocation_.spec.path, "The dump's folder")->required();
    AddRename(app, invocation_.spec.import);
    AddCsv(app, invocation_.spec.import.csv);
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
      AddCheckpointSchema(*app, invocation_.spec.import);
      AddConnection(*app, invocation_.login);
    }
  }

  void AddOthers() {
    CLI::App& run = AddCommand("run", Command::kRun,
                               "Run a Dump, Import or Analyze resource without a cluster");
    run.add_option("-f,--file", invocation_.file, "The resource; - is standard input")
        ->type_name("FILE")
        ->required();
    run.add_option("--volume", invocation_.volume,
                   "The folder that stands for its volume; default .")
        ->type_name("PATH");
    run.add_flag("--restart", invocation_.restart, "Forget the run's earlier work");
    AddSecrets(run, invocation_.login);
    AddS3(run, invocation_.s3_options);

    CLI::App& job = AddCommand("job", Command::kJob, "Run one attempt in a pod, for the operator");
    job.add_option("assignment", invocation_.file, "The operator's assignment")->required();
    job.add_option("--outcome-file", invocation_.outcome_file, "Where to leave the outcome")
        ->type_name("FILE");
  }

  CLI::App app_{
      "Dump, import and analyze TiDB, MySQL and MariaDB without getting anything OOM-killed.",
      "headroom"};
  Invocation invocation_;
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

std::variant<Invocation, int> ParseCommandLine(int argc, char** argv) {
  auto parsed = Parser().Parse(argc, argv);
  if (const auto* invocation = std::get_if<Invocation>(&parsed);
      invocation != nullptr && invocation->login.password) {
    HidePassword({argv, static_cast<size_t>(argc)}, *invocation->login.password);
  }
  for (char* argument : std::span(argv, argc)) s3::HideKeys({argument, std::strlen(argument)});
  return parsed;
}

}  // namespace headroom
