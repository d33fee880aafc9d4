#include "engine/verify/row_comparison.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "engine/extract/chunks/chunk_reader.h"
#include "engine/extract/chunks/chunker.h"
#include "engine/extract/writer/journal.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/verify/row_digest.h"

namespace headroom {
namespace {

// Their columns are held at once, and describing any number of them takes about as long as one.
constexpr size_t kTablesAtOnce = 256;

struct ComparedTable {
  const TableImport* import;
  Table table;  // Once matched, its columns are the files', in their order.
  std::vector<DigestColumn> file_columns;
  std::vector<DigestColumn> table_columns;
  // Guarded by the comparison's mutex.
  Digest dump;
  Digest stored;
};

// The table is read in the dump's character sets, undoing what the loader has the server do.
void MatchColumns(ComparedTable& pair, const LoadTarget& load) {
  std::vector<Column> columns;
  pair.file_columns.clear();
  pair.table_columns.clear();
  for (const LoadColumn& loaded : load.columns) {
    if (loaded.dropped) {
      pair.file_columns.push_back({.skipped = true});
      continue;
    }
    Column& column = columns.emplace_back(*pair.table.FindColumn(loaded.name));
    if (column.kind == ValueKind::kText && !loaded.read_as.empty()) {
      column.converted = true;
      column.charset = loaded.read_as;
      column.max_bytes = std::min(column.max_bytes, UINT32_MAX / 4) * 4;
    }
    pair.file_columns.push_back(
        {column.name, SpellingOf(column), false, loaded.from_latin1, loaded.unless_utf8});
    pair.table_columns.push_back({column.name, SpellingOf(column)});
  }
  pair.table.columns = std::move(columns);
}

class Comparison {
 public:
  Comparison(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
             const std::function<void(const Tracker::Advance&)>& on_progress)
      : link_(link),
        loaders_(loaders),
        on_progress_(on_progress),
        pool_(attempt.NewPool(link.plan().threads)) {}

  void Run(std::deque<ComparedTable>& pairs) {
    for (ComparedTable& pair : pairs)
      Submit(pair, [this, &pair](DumpLoader& loader) { Start(loader, pair); });
    link_.Run(pool_);
  }

 private:
  void Submit(ComparedTable& pair, std::function<void(DumpLoader&)> step) {
    loaders_.Submit(pool_, *pair.import, std::move(step));
  }

  void Start(DumpLoader& loader, ComparedTable& pair) {
    const DumpedTable& source = pair.import->source;
    std::vector<std::string> names = pair.table.ColumnNames();
    if (!source.files.empty()) names = loader.OpenDataFile(source, source.files.front())->columns();
    MatchColumns(pair, loader.Match(*pair.import, pair.table, names));
    for (const Span& span : SpansOf(pair.table)) SubmitCut(pair, span);
    for (const DataFile& file : source.files) {
      Submit(pair, [this, &pair, &source, &file](DumpLoader& next) {
        const auto rows = next.OpenDataFile(source, file);
        if (rows->columns().size() != pair.file_columns.size()) {
          throw Error(Reason::kDumpDamaged, "{} has other columns than its table's first file",
                      file.stored.name);
        }
        RowDigester digester(pair.file_columns);
        next.ReadRows(*rows, digester);
        Add(pair.dump, digester.digest());
      });
    }
  }

  void SubmitCut(ComparedTable& pair, const Span& span) {
    Submit(pair, [this, &pair, span](DumpLoader& loader) {
      const DumpedTable& source = pair.import->source;
      const Bytes row_bytes = source.Rows() > 0 ? source.DataBytes() / source.Rows() : kKiB;
      Cut cut = CutSpan(link_, loader.session(), pair.table, span,
                        {row_bytes, link_.plan().buffer_bytes});
      for (Chunk& chunk : cut.chunks) {
        Submit(pair, [this, &pair, chunk = std::move(chunk)](DumpLoader& next) {
          ReadChunk(next, pair, chunk);
        });
      }
      if (cut.rest) SubmitCut(pair, *cut.rest);
    });
  }

  void ReadChunk(DumpLoader& loader, ComparedTable& pair, const Chunk& chunk) {
    const std::string& setting = link_.traits().nested_loop_setting;
    if (!setting.empty()) loader.connection().Execute("SET SESSION " + setting);
    RowDigester digester(pair.table_columns);
    ChunkReader(link_, loader.session(), pair.table, link_.plan().buffer_bytes, digester)
        .Read(chunk);
    Add(pair.stored, digester.digest());
    on_progress_({.rows = digester.digest().rows, .bytes = digester.digest().bytes});
  }

  void Add(Digest& sum, const Digest& part) {
    on_progress_({.work = part.rows});
    const std::scoped_lock lock(mutex_);
    sum += part;
  }

  ServerLink& link_;
  LoaderPool& loaders_;
  const std::function<void(const Tracker::Advance&)>& on_progress_;
  WorkerPool pool_;
  std::mutex mutex_;
};

// Returns the tables that exist, each with its destination's columns and key.
std::deque<ComparedTable> Describe(ServerLink& link, std::span<const TableImport* const> imports) {
  std::map<TableName, std::pair<const TableImport*, Table>> found;
  for (const TableImport* import : imports) {
    if (auto table = FindTable(link.control(), link.dialect(), import->load_name)) {
      found[table->name] = {import, *table};
    }
  }
  std::vector<Table> tables;
  tables.reserve(found.size());
  for (const auto& [name, entry] : found) tables.push_back(entry.second);
  DescribeTables(link.control(), link.dialect(), tables);
  std::deque<ComparedTable> pairs;
  for (Table& table : tables) {
    const TableImport* import = found[table.name].first;
    pairs.push_back({import, std::move(table)});
  }
  return pairs;
}

std::string DifferenceOf(const std::deque<ComparedTable>& pairs, const TableImport* import) {
  const auto pair = std::ranges::find(pairs, import, &ComparedTable::import);
  if (pair == pairs.end()) return "does not exist";
  const std::string difference =
      DescribeDifference(pair->dump, pair->stored, pair->table.ColumnNames());
  const std::string& where = import->source.where;
  return difference.empty() || where.empty()
             ? difference
             : fmt::format("{} (the dump has only the rows where {})", difference,
                           Abbreviate(where, 200));
}

}  // namespace

std::vector<std::string> CompareRows(
    Attempt& attempt, ServerLink& link, LoaderPool& loaders,
    std::span<const TableImport* const> tables,
    const std::function<void(const Tracker::Advance&)>& on_progress) {
  std::vector<std::string> differences;
  for (size_t first = 0; first < tables.size(); first += kTablesAtOnce) {
    const auto group = tables.subspan(first, std::min(kTablesAtOnce, tables.size() - first));
    std::deque<ComparedTable> pairs = Describe(link, group);
    Comparison(attempt, link, loaders, on_progress).Run(pairs);
    on_progress({.tables = std::ssize(group)});
    for (const TableImport* import : group) {
      const std::string difference = DifferenceOf(pairs, import);
      if (difference.empty()) continue;
      const std::string name = import->destination.Display();
      attempt.tracker().AddResult({name, kDiffers, difference});
      differences.push_back(fmt::format("{} {}", name, difference));
    }
  }
  return differences;
}

}  // namespace headroom
