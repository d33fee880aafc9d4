#include "jobs/input/examples.h"

#include <array>

#include "engine/base/error.h"

namespace headroom {
namespace {

struct Example {
  std::string_view purpose;
  std::string_view arguments;
};

constexpr std::array kExamples = std::to_array<Example>({
    {"Dump one database", "dump -h db -u backup -p -B shop -o backups/monday"},
    {"Dump every database to S3", "dump -h db -u backup -p -o s3://backups/monday"},
    {"Restore beside the live database", "import -h db -p -i backups/monday --rename shop=copy"},
    {"Exchange the live tables for the newest dump's",
     "import -h db -p -i backups --latest --if-exists swap"},
    {"Load a file of mysqldump's", "import -h db -p -i shop.sql -D shop"},
    {"Refresh the statistics that are stale", "analyze -h db -p -B shop --stale-only"},
    {"Prove that the newest dump restores", "restore-test -h scratch-db -p -i backups"},
    {"Store each commit within a minute",
     "archive -h db -u backup -p -o s3://backups/binlog --follow"},
    {"Find the transaction that did the damage",
     "changes binlog -T shop.orders --since 2026-01-31T08:00:00Z"},
    {"Restore to the moment before it",
     "import -h db -p -i backups --logs binlog --before 0-1-4711 --rename shop=copy"},
    {"Begin a file of mask rules", "mask-rules -h db -p -B shop > rules.yaml"},
    {"Dump a masked copy", "dump -h db -p -B shop -o copy --mask rules.yaml --mask-key-file key"},
    {"Size a dump for a server of 4 GiB", "plan -h db -p --server-memory-limit 4Gi"},
    {"Check a dump's files", "verify backups/monday"},
    {"Compare its rows with a server's", "verify backups/monday -h db -p"},
    {"See which dumps there are", "list backups"},
    {"See what one holds", "inspect backups/monday"},
    {"See what keeping a week's dumps would remove", "prune backups --keep-last 7 --dry-run"},
    {"See which imports a server remembers", "checkpoints list -h db -p"},
    {"Run a resource here", "run -f dump.yaml --volume backups"},
});

}  // namespace

std::string ExamplesOf(std::string_view command) {
  std::string text;
  for (const auto& [purpose, arguments] : kExamples) {
    if (arguments.substr(0, arguments.find(' ')) == command)
      text += fmt::format("\n  # {}\n  headroom {}", purpose, arguments);
  }
  return text.empty() ? text : "Examples:" + text;
}

}  // namespace headroom
