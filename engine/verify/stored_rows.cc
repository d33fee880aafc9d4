#include "engine/verify/stored_rows.h"

#include <algorithm>

#include "engine/extract/chunks/chunk_reader.h"
#include "engine/extract/chunks/chunker.h"
#include "engine/extract/writer/journal.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

Digest ReadChunk(ServerLink& link, Loader& loader, const ComparedTable& pair, const Chunk& chunk) {
  const std::string& setting = link.traits().nested_loop_setting;
  if (!setting.empty()) loader.connection().Execute("SET SESSION " + setting);
  RowDigester digester(pair.table_columns);
  ChunkReader(link, loader.session(), pair.table, link.plan().buffer_bytes, digester).Read(chunk);
  return digester.digest();
}

void SubmitCut(StoredRows& rows, ServerLink& link, Loaders& loaders,
               const StoredRows::OnProgress& on_progress, ComparedTable& pair, const Span& span) {
  rows.Submit(pair, [&, span](int index) {
    const TableSize size = pair.record->size;
    Cut cut = CutSpan(link, loaders.At(index).session(), pair.table, span,
                      {size.rows > 0 ? size.bytes / size.rows : kKiB, link.plan().buffer_bytes});
    for (Chunk& chunk : cut.chunks) {
      rows.Submit(pair, [&, chunk = std::move(chunk)](int next) {
        const Digest digest = ReadChunk(link, loaders.At(next), pair, chunk);
        rows.Add(pair.stored, digest);
        on_progress({.rows = digest.rows, .bytes = digest.bytes});
      });
    }
    if (cut.rest) SubmitCut(rows, link, loaders, on_progress, pair, *cut.rest);
  });
}

}  // namespace

void ComparedTable::Match(const LoadTarget& load) {
  std::vector<Column> columns;
  input_columns.clear();
  table_columns.clear();
  for (const LoadColumn& loaded : load.columns) {
    if (loaded.dropped) {
      input_columns.push_back({.skipped = true});
      continue;
    }
    Column& column = columns.emplace_back(*table.FindColumn(loaded.name));
    if (column.kind == ValueKind::kText && !loaded.read_as.empty()) {
      column.converted = true;
      column.charset = loaded.read_as;
      column.max_bytes = std::min(column.max_bytes, UINT32_MAX / 4) * 4;
    }
    input_columns.push_back({column.name, SpellingOf(column), false, loaded.from_latin1,
                             loaded.unless_utf8, loaded.replaces});
    table_columns.push_back({column.name, SpellingOf(column)});
  }
  table.columns = std::move(columns);
}

std::deque<ComparedTable> DescribeForComparing(ServerLink& link,
                                               std::span<const TableRecord* const> records) {
  std::map<TableName, std::pair<const TableRecord*, Table>> found;
  for (const TableRecord* record : records) {
    if (auto table = FindTable(link.control(), link.dialect(), record->load_name))
      found[table->name] = {record, *table};
  }
  std::vector<Table> tables;
  tables.reserve(found.size());
  for (const auto& [name, entry] : found) tables.push_back(entry.second);
  DescribeTables(link.control(), link.dialect(), tables);
  std::deque<ComparedTable> pairs;
  for (Table& table : tables) {
    const TableRecord* record = found[table.name].first;
    if (record->with_history && table.keeps_history) IncludeHistory(link.control(), table);
    pairs.push_back({record, std::move(table)});
  }
  return pairs;
}

StoredRows::StoredRows(Attempt& attempt, ServerLink& link, Loaders& loaders, OnProgress on_progress)
    : link_(link),
      loaders_(loaders),
      on_progress_(std::move(on_progress)),
      pool_(attempt.NewPool(link.plan().threads)) {}

void StoredRows::Submit(const ComparedTable& pair, std::function<void(int index)> step) {
  loaders_.Submit(pool_, *pair.record, std::move(step));
}

void StoredRows::Read(ComparedTable& pair) {
  for (const Span& span : SpansOf(pair.table))
    SubmitCut(*this, link_, loaders_, on_progress_, pair, span);
}

void StoredRows::Add(Digest& sum, const Digest& part) {
  on_progress_({.work = part.rows});
  const std::scoped_lock lock(mutex_);
  sum += part;
}

}  // namespace headroom
