#include "jobs/commands/inventory_commands.h"

#include <spdlog/spdlog.h>

#include "engine/memory/cgroup.h"
#include "engine/sizing/quantity.h"
#include "engine/source/inventory.h"

namespace headroom {
namespace {

using nlohmann::json;

std::string Shown(const std::string& text) { return text.empty() ? "-" : Printable(text); }
std::string Shown(std::optional<int64_t> number) { return number ? std::to_string(*number) : "-"; }

Bytes StoredBytes(const DumpedTable& table) {
  Bytes bytes = 0;
  for (const DataFile& file : table.files) bytes += file.stored.size;
  return bytes;
}

// What is not known is left out.
json EventFor(const FoundDump& dump) {
  json event = {{"event", "dump"},
                {"location", dump.location},
                {"tool", dump.tool},
                {"state", NameOf(dump.state)},
                {"problem", dump.problem},
                {"startedAt", dump.started_at},
                {"finishedAt", dump.finished_at},
                {"provenAt", dump.proven_time},
                {"files", dump.files},
                {"storedBytes", dump.stored_bytes}};
  if (dump.tables) event["tables"] = *dump.tables;
  if (dump.rows) event["rows"] = *dump.rows;
  if (dump.run) {
    event.update({{"namespace", dump.run->namespace_name},
                  {"name", dump.run->name},
                  {"runID", dump.run->run_id}});
  }
  if (const auto& manifest = dump.manifest) {
    const BinlogPosition binlog = manifest->binlog.value_or(BinlogPosition());
    event.update({{"serverVersion", manifest->server_version},
                  {"format", NameOf(manifest->format)},
                  {"compression", NameOf(manifest->compression)},
                  {"content", NameOf(manifest->content)},
                  {"consistency", NameOf(manifest->consistency)},
                  {"timestamp", manifest->timestamp},
                  {"binlogFile", binlog.file},
                  {"binlogPosition", binlog.position},
                  {"gtidSet", binlog.gtid_set},
                  {"encrypted", manifest->IsEncrypted()}});
    if (manifest->IsEncrypted()) event["recipients"] = manifest->recipients;
    if (manifest->filter && !manifest->filter->empty()) event["filter"] = *manifest->filter;
    for (const Omit omit : manifest->omit) event["omit"].push_back(NameOf(omit));
  }
  for (auto field = event.begin(); field != event.end();)
    field = *field == json("") ? event.erase(field) : std::next(field);
  return event;
}

void PrintFacts(json event) {
  event["size"] = FormatSize(event["storedBytes"]);
  for (const char* name :
       {"location",  "tool",        "state",     "problem",       "startedAt",      "finishedAt",
        "namespace", "name",        "runID",     "serverVersion", "format",         "compression",
        "content",   "consistency", "timestamp", "binlogFile",    "binlogPosition", "gtidSet",
        "filter",    "omit",        "encrypted", "recipients",    "provenAt",       "tables",
        "rows",      "files",       "size"}) {
    if (!event.contains(name)) continue;
    const json& value = event[name];
    fmt::print("{:16}{}\n", name,
               Printable(value.is_string() ? value.get<std::string>() : value.dump()));
  }
}

void PrintOmissions(const std::vector<Omission>& omissions, LogFormat format) {
  for (const Omission& omission : omissions) {
    if (format == LogFormat::kText) {
      fmt::print("{:16}{} {}: {}\n", "omission", Printable(omission.kind), Printable(omission.name),
                 Printable(omission.why));
      continue;
    }
    json event = omission;
    event["event"] = "omission";
    fmt::print("{}\n", ToLine(event));
  }
}

void PrintTables(const std::vector<DumpedTable>& tables, LogFormat format) {
  constexpr std::string_view kLine = "{:>13}  {:>10}  {:>10}  {:>6}  {}\n";
  if (format == LogFormat::kText) {
    fmt::print("\n");
    fmt::print(kLine, "ROWS", "DATA", "STORED", "FILES", "TABLE");
  }
  for (const DumpedTable& table : tables) {
    if (format == LogFormat::kText) {
      fmt::print(
          kLine, table.Rows(), FormatSize(table.DataBytes()), FormatSize(StoredBytes(table)),
          table.files.size(),
          Printable(table.name.Display() + (table.where.empty() ? "" : " where " + table.where)));
      continue;
    }
    json event = {{"event", "table"},
                  {"database", table.name.database},
                  {"table", table.name.table},
                  {"rows", table.Rows()},
                  {"bytes", table.DataBytes()},
                  {"storedBytes", StoredBytes(table)},
                  {"files", table.files.size()},
                  {"consistent", table.consistent}};
    if (!table.where.empty()) event["where"] = table.where;
    fmt::print("{}\n", ToLine(event));
  }
}

}  // namespace

void ListDumps(const std::string& location, LogFormat format) {
  constexpr std::string_view kLine = "{:10}  {:11}  {:20}  {:>6}  {:>13}  {:>10}  {}\n";
  const Input input = OpenInput(location);
  bool found_any = false;
  const auto show = [&](const FoundDump& dump) {
    const bool is_first = !std::exchange(found_any, true);
    if (format == LogFormat::kJson) {
      fmt::print("{}\n", ToLine(EventFor(dump)));
      return;
    }
    if (is_first) fmt::print(kLine, "STATE", "TOOL", "TIME", "TABLES", "ROWS", "SIZE", "LOCATION");
    fmt::print(kLine, NameOf(dump.state), Shown(dump.tool),
               Shown(dump.started_at.empty() ? dump.finished_at : dump.started_at),
               Shown(dump.tables), Shown(dump.rows), FormatSize(dump.stored_bytes),
               Printable(dump.location));
    if (!dump.problem.empty()) fmt::print("{:12}{}\n", "", Printable(dump.problem));
  };
  FindDumps(input, AvailableMemory(), show,
            [](const std::string& problem) { spdlog::warn("{}", problem); });
  if (!found_any) spdlog::info("There is no dump in {}.", input.location());
}

void InspectDump(const std::string& location, LogFormat format) {
  const FoundDump dump = DescribeDump(OpenInput(location), AvailableMemory());
  if (format == LogFormat::kJson) {
    fmt::print("{}\n", ToLine(EventFor(dump)));
  } else {
    PrintFacts(EventFor(dump));
  }
  if (!dump.manifest) return;
  PrintOmissions(dump.manifest->omissions, format);
  PrintTables(dump.manifest->tables, format);
}

}  // namespace headroom
