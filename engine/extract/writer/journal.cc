#include "engine/extract/writer/journal.h"

#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <functional>

#include "engine/extract/writer/span_entries.h"

namespace headroom {
namespace {

constexpr int kJournalVersion = 1;
constexpr size_t kLongestLine = 4 * kMiB;
constexpr int kDeepestJournalLine = 8;

// `on_line` returns whether to go on. Lines that are not JSON, or that make it throw, are skipped.
void ReadLines(const Storage& storage, const std::string& file,
               const std::function<bool(const Json&)>& on_line) {
  const auto shallow = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestJournalLine) throw Error(Reason::kDumpDamaged, "nested too deeply");
    return true;
  };
  const auto source = storage.Open(file);
  std::array<char, 16 * kKiB> block{};
  std::string line;
  while (const size_t size = source->Read(block)) {
    for (const char c : std::string_view(block.data(), size)) {
      if (c != '\n' && line.size() < kLongestLine) line += c;
      if (c != '\n' || line.empty()) continue;
      try {
        if (!on_line(Json::parse(line, shallow))) return;
      } catch (const std::exception& error) {
        spdlog::debug("Skipping a line of {}: {}", file, error.what());
      }
      line.clear();
    }
  }
}

// The leading newline ends a line that a power cut tore.
std::string Line(const Json& json) { return "\n" + Serialize(json) + "\n"; }

Json Entry(std::string_view event, const Table& table) {
  return {{"event", event}, {"database", table.name.database}, {"table", table.name.table}};
}

// Between attempts, a table can be altered, or the address can come to lead to another cluster.
std::string ShapeOf(const Table& table) {
  std::string shape =
      std::to_string(table.incarnation) + QuoteName(table.key_index) + QuoteNames(table.partitions);
  for (const auto* columns : {&table.columns, &table.key}) {
    for (const Column& column : *columns) {
      shape +=
          fmt::format(" {} {} {} {} {} {}", QuoteName(column.name), static_cast<int>(column.kind),
                      column.max_bytes, column.charset, column.members, column.nullable);
    }
  }
  // A condition that others lead to, and a mask's length, depend on other tables.
  if (table.where_cost > 0) shape += table.where;
  for (const ColumnMask& mask : table.masks) shape += fmt::format(" {}", mask.length);
  return Checksum::Of(shape);
}

class Replay {
 public:
  Replay(const Storage& storage, const std::vector<Table>& tables, std::vector<DumpedTable>& dumped,
         std::vector<TableProgress> from)
      : sizes_(storage.List()), tables_(tables), dumped_(dumped), progress_(std::move(from)) {
    progress_.resize(tables.size());
  }

  void Apply(const Json& line) {
    if (!line.contains("event")) return;
    const TableName name{line.at("database"), line.at("table")};
    const auto table = std::ranges::lower_bound(tables_, name, {}, &Table::name);
    if (table == tables_.end() || table->name != name) return;
    DumpedTable& dumped = dumped_[table - tables_.begin()];
    TableProgress& progress = progress_[table - tables_.begin()];
    if (line.at("event") == "begun") {
      progress = {};
      dumped.files.clear();
      dumped.schema = StoredFileIn(line.at("schema"));
      if (line.at("shape") == ShapeOf(*table) && IsThere(dumped.schema))
        progress = {true, SpansOf(*table)};
      return;
    }

    progress.chunks = std::max(progress.chunks, line.value("chunks", int64_t{0}));
    const auto span = std::ranges::find(progress.pending, SpanIn(line.at("span"), *table));
    if (span == progress.pending.end()) return;
    std::vector<Span> parts;
    for (const Json& part : line.at("parts")) parts.push_back(SpanIn(part, *table));
    std::vector<DataFile> files;
    for (const Json& file : line.at("files")) {
      if (!IsThere(files.emplace_back(DataFileIn(file)).stored)) return;
    }
    progress.pending.insert(progress.pending.erase(span), parts.begin(), parts.end());
    dumped.files.insert(dumped.files.end(), files.begin(), files.end());
  }

  std::vector<TableProgress> Finish() && { return std::move(progress_); }

 private:
  bool IsThere(const StoredFile& file) const {
    const auto found = sizes_.find(file.name);
    return found != sizes_.end() && found->second == file.size;
  }

  std::map<std::string, Bytes, std::less<>> sizes_;
  const std::vector<Table>& tables_;
  std::vector<DumpedTable>& dumped_;
  std::vector<TableProgress> progress_;
};

}  // namespace

std::vector<Span> SpansOf(const Table& table) {
  std::vector<Span> spans;
  for (const std::string& partition : table.partitions) spans.push_back({.partition = partition});
  if (spans.empty()) spans.emplace_back();
  if (table.KeyIsNullable()) spans.push_back({.null_keys = true});
  return spans;
}

void Journal::Start(const JournalHead& head) {
  WriteWholeFile(storage_, file_,
                 Line({{"version", kJournalVersion},
                       {"startedAt", head.started_at},
                       {"timestamp", head.timestamp}}));
  writes_ = true;
}

std::vector<TableProgress> Journal::Resume(const std::vector<Table>& tables,
                                           std::vector<DumpedTable>& dumped,
                                           std::vector<TableProgress> from) {
  Replay replay(storage_, tables, dumped, std::move(from));
  ReadLines(storage_, file_, [&](const Json& line) {
    replay.Apply(line);
    return true;
  });
  writes_ = true;
  return std::move(replay).Finish();
}

void Journal::Begun(const Table& table, const StoredFile& schema) {
  if (!writes_) return;
  Json entry = Entry("begun", table);
  entry.update({{"shape", ShapeOf(table)}, {"schema", ToJson(schema)}});
  storage_.Append(file_, Line(entry));
}

void Journal::WasCut(const Table& table, const Span& span, const Cut& cut, int64_t chunks) {
  std::vector<Span> parts;
  parts.reserve(cut.chunks.size() + 1);
  for (const Chunk& chunk : cut.chunks) parts.push_back(chunk.span);
  if (cut.rest) parts.push_back(*cut.rest);
  Record("cut", table, span, std::move(parts), {}, chunks);
}

void Journal::Dumped(const Table& table, const Span& span, int64_t number,
                     const std::vector<DataFile>& files) {
  Record("dumped", table, span, {}, files, number + 1);
}

void Journal::Record(std::string_view event, const Table& table, Span span, std::vector<Span> parts,
                     std::vector<DataFile> files, int64_t chunks) {
  if (!writes_) return;
  if (HidesKeysOf(table)) {
    const Span whole{.partition = span.partition, .null_keys = span.null_keys};
    const std::scoped_lock lock(mutex_);
    const auto found =
        tallies_.try_emplace({table.name, whole.partition, whole.null_keys}, Tally{{whole}}).first;
    Tally& tally = found->second;
    if (std::erase(tally.pending, span) == 0) return;
    tally.pending.insert(tally.pending.end(), parts.begin(), parts.end());
    tally.files.insert(tally.files.end(), files.begin(), files.end());
    parts.clear();
    files.clear();
    span = whole;
    if (tally.pending.empty()) {
      files = std::move(tally.files);
      tallies_.erase(found);
    } else {
      parts = {whole};  // The line then only says how many chunk numbers are used.
    }
  }
  Json entry = Entry(event, table);
  entry.update({{"span", ToJson(span)},
                {"chunks", chunks},
                {"parts", Json::array()},
                {"files", Json::array()}});
  for (const Span& part : parts) entry["parts"].push_back(ToJson(part));
  for (const DataFile& file : files) entry["files"].push_back(ToJson(file));
  storage_.Append(file_, Line(entry));
}

// Each line starts and ends with a newline, so one that a kill tore spoils no other.
void FoldJournal(Storage& storage, const std::string& shard_journal) {
  const auto source = storage.Open(shard_journal);
  std::string block(64 * kKiB, '\0');
  while (const size_t size = source->Read(block))
    storage.Append(kJournalFile, {block.data(), size});
}

std::optional<JournalHead> ReadJournalHead(const Storage& storage) {
  std::optional<JournalHead> head;
  ReadLines(storage, kJournalFile, [&](const Json& line) {
    if (line.value("version", 0) != kJournalVersion) return false;
    JournalHead found{line.at("startedAt"), line.at("timestamp")};
    if (RE2::FullMatch(found.started_at + found.timestamp,
                       R"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\d{0,19})"))
      head = found;
    return false;
  });
  return head;
}

}  // namespace headroom
