#include "engine/verify/row_comparison.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "engine/dump/chunk_reader.h"
#include "engine/dump/chunker.h"
#include "engine/dump/journal.h"
#include "engine/sql/catalog.h"
#include "engine/verify/row_digest.h"

namespace headroom {
namespace {

// Their columns are held at once, and describing any number of them takes about as long as one.
constexpr size_t kTablesAtOnce = 256;

struct Pair {
  const TableImport* import;
  Table table;  // Once matched, its columns are the files', in their order.
  std::vector<DigestColumn> file_columns;
  std::vector<DigestColumn> table_columns;
  // Guarded by the comparison's mutex.
  Digest dump;
  Digest stored;
};

// The table is read in the dump's character sets, undoing what the loader has the server do.
void MatchColumns(Pair& pair, const LoadTarget& load) {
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
    pair.file_columns.push_back({column.name, SpellingOf(column), false, loaded.from_latin1});
    pair.table_columns.push_back({column.name, SpellingOf(column)});
  }
  pair.table.columns = std::move(columns);
}

class Comparison {
 public:
  Comparison(JobContext& context, ImportCrew& crew,
             const std::function<void(const Tracker::Advance&)>& on_progress)
      : context_(context), crew_(crew), on_progress_(on_progress), pool_(context.NewPool()) {}

  void Run(std::deque<Pair>& pairs) {
    for (Pair& pair : pairs)
      Submit(pair, [this, &pair](ImportWorker& worker) { Start(worker, pair); });
    context_.Run(pool_);
  }

 private:
  void Submit(Pair& pair, std::function<void(ImportWorker&)> step) {
    crew_.Submit(pool_, *pair.import, std::move(step));
  }

  void Start(ImportWorker& worker, Pair& pair) {
    const DumpedTable& source = pair.import->checkpoint.source();
    std::vector<std::string> names = pair.table.ColumnNames();
    if (!source.files.empty()) names = worker.OpenDataFile(source, source.files.front())->columns();
    MatchColumns(pair, worker.Match(*pair.import, pair.table, names));
    for (const Span& span : SpansOf(pair.table)) SubmitCut(pair, span);
    for (const DataFile& file : source.files) {
      Submit(pair, [this, &pair, &source, &file](ImportWorker& next) {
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

  void SubmitCut(Pair& pair, const Span& span) {
    Submit(pair, [this, &pair, span](ImportWorker& worker) {
      const DumpedTable& source = pair.import->checkpoint.source();
      const Bytes row_bytes = source.Rows() > 0 ? source.DataBytes() / source.Rows() : kKiB;
      Cut cut = CutSpan(context_, worker.session(), pair.table, span,
                        {row_bytes, context_.plan().buffer_bytes});
      for (Chunk& chunk : cut.chunks) {
        Submit(pair, [this, &pair, chunk = std::move(chunk)](ImportWorker& next) {
          ReadChunk(next, pair, chunk);
        });
      }
      if (cut.rest) SubmitCut(pair, *cut.rest);
    });
  }

  void ReadChunk(ImportWorker& worker, Pair& pair, const Chunk& chunk) {
    const std::string& setting = context_.traits().nested_loop_setting;
    if (!setting.empty()) worker.connection().Execute("SET SESSION " + setting);
    RowDigester digester(pair.table_columns);
    ChunkReader(context_, worker.session(), pair.table, context_.plan().buffer_bytes, digester)
        .Read(chunk);
    Add(pair.stored, digester.digest());
    on_progress_({.rows = digester.digest().rows, .bytes = digester.digest().bytes});
  }

  void Add(Digest& sum, const Digest& part) {
    on_progress_({.work = part.rows});
    const std::scoped_lock lock(mutex_);
    sum += part;
  }

  JobContext& context_;
  ImportCrew& crew_;
  const std::function<void(const Tracker::Advance&)>& on_progress_;
  WorkerPool pool_;
  std::mutex mutex_;
};

// Those that exist, each with its destination's columns and key.
std::deque<Pair> Describe(JobContext& context, std::span<const TableImport* const> imports) {
  std::map<TableName, std::pair<const TableImport*, Table>> found;
  for (const TableImport* import : imports) {
    if (auto table =
            FindTable(context.control(), context.dialect(), import->checkpoint.destination())) {
      found[table->name] = {import, *table};
    }
  }
  std::vector<Table> tables;
  tables.reserve(found.size());
  for (const auto& [name, entry] : found) tables.push_back(entry.second);
  DescribeTables(context.control(), context.dialect(), tables);
  std::deque<Pair> pairs;
  for (Table& table : tables) {
    const TableImport* import = found[table.name].first;
    pairs.push_back({import, std::move(table)});
  }
  return pairs;
}

std::string DifferenceOf(const std::deque<Pair>& pairs, const TableImport* import) {
  const auto pair = std::ranges::find(pairs, import, &Pair::import);
  if (pair == pairs.end()) return "does not exist";
  const std::string difference =
      DescribeDifference(pair->dump, pair->stored, pair->table.ColumnNames());
  const std::string& where = import->checkpoint.source().where;
  return difference.empty() || where.empty()
             ? difference
             : fmt::format("{} (the dump has only the rows where {})", difference,
                           Abbreviate(where, 200));
}

}  // namespace

std::vector<std::string> CompareRows(
    JobContext& context, ImportCrew& crew, std::span<const TableImport* const> tables,
    const std::function<void(const Tracker::Advance&)>& on_progress) {
  std::vector<std::string> differences;
  for (size_t first = 0; first < tables.size(); first += kTablesAtOnce) {
    const auto group = tables.subspan(first, std::min(kTablesAtOnce, tables.size() - first));
    std::deque<Pair> pairs = Describe(context, group);
    Comparison(context, crew, on_progress).Run(pairs);
    on_progress({.tables = std::ssize(group)});
    for (const TableImport* import : group) {
      const std::string difference = DifferenceOf(pairs, import);
      if (difference.empty()) continue;
      const std::string name = import->checkpoint.destination().Display();
      context.tracker().AddResult({name, kDiffers, difference});
      differences.push_back(fmt::format("{} {}", name, difference));
    }
  }
  return differences;
}

}  // namespace headroom
