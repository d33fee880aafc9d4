#include "jobs/commands/changes_command.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "engine/binlog/changes.h"
#include "engine/memory/cgroup.h"
#include "engine/storage/location.h"
#include "jobs/input/requests.h"

namespace headroom {
namespace {

constexpr std::string_view kChangeLine = "{:27}  {:>9}  {:>9}  {:>9}  {:{}}  {}\n";

std::string IdOf(const binlog::TableChange& change) {
  return change.transaction.id ? change.transaction.id->Text() : "";
}

void PrintChangeAsJson(const binlog::TableChange& change) {
  const auto [inserted, updated, deleted] = change.rows;
  nlohmann::json event = {{"event", "change"},    {"time", FormatInstant(change.transaction.time)},
                          {"gtid", IdOf(change)}, {"table", change.table},
                          {"inserted", inserted}, {"updated", updated},
                          {"deleted", deleted}};
  if (!change.statement.empty())
    event[change.is_unsupported ? "unsupported" : "statement"] = change.statement;
  fmt::print("{}\n", ToLine(event));
}

}  // namespace

void PrintChanges(const Invocation& invocation, LogFormat format) {
  const auto folder = OpenStorage(LocationFromFlags(invocation));
  const binlog::Archive archive(*folder);
  const std::vector<age::Identity> identities = ReadIdentities(invocation.identity_files);
  binlog::SegmentReader reader(archive, identities, AvailableMemory(), {});
  const TableFilter tables(invocation.spec.tables);
  size_t id_width = 0;
  const auto print = [&](const binlog::TableChange& change) {
    const std::string id = Printable(IdOf(change));
    // The numbers in IDs grow, so the first leaves some room.
    if (id_width == 0) {
      id_width = id.size() + 4;
      if (format == LogFormat::kText)
        fmt::print(kChangeLine, "TIME", "INSERTED", "UPDATED", "DELETED", "GTID", id_width,
                   "TABLE");
    }
    if (format == LogFormat::kJson) return PrintChangeAsJson(change);
    std::string what = change.table;
    if (!change.statement.empty())
      what += fmt::format(" ({}{})", change.is_unsupported ? "no restore can pass " : "",
                          change.statement);
    const auto [inserted, updated, deleted] = change.rows;
    fmt::print(kChangeLine, FormatInstant(change.transaction.time), inserted, updated, deleted, id,
               id_width, Printable(Trim(what)));
  };
  ListChanges(archive, reader, {tables, invocation.since, invocation.until}, print,
              [](const std::string& why) { spdlog::warn("The archive has a gap here: {}.", why); });
  if (id_width == 0) spdlog::info("{} has no such change.", folder->location());
}

}  // namespace headroom
