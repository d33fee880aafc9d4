#include "engine/verify/row_comparison.h"

#include <algorithm>

#include "engine/verify/stored_rows.h"

namespace headroom {
namespace {

void Compare(StoredRows& rows, LoaderPool& loaders, const TableImport& import,
             ComparedTable& pair) {
  rows.Submit(pair, [&](int index) {
    DumpLoader& loader = loaders.LoaderAt(index);
    const DumpedTable& source = import.source;
    std::vector<std::string> names = pair.table.ColumnNames();
    if (!source.files.empty()) names = loader.OpenDataFile(source, source.files.front())->columns();
    pair.Match(loader.Match(import, pair.table, names));
    rows.Read(pair);
    for (const DataFile& file : source.files) {
      rows.Submit(pair, [&](int next) {
        const auto input = loaders.LoaderAt(next).OpenDataFile(import.source, file);
        if (input->columns().size() != pair.input_columns.size()) {
          throw Error(Reason::kDumpDamaged, "{} has other columns than its table's first file",
                      file.stored.name);
        }
        RowDigester digester(pair.input_columns);
        loaders.At(next).ReadRows(*input, digester);
        rows.Add(pair.input, digester.digest());
      });
    }
  });
}

std::string DifferenceOf(const ComparedTable& pair, const std::string& where) {
  const std::string difference =
      DescribeDifference(pair.input, pair.stored, pair.table.ColumnNames());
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
    std::deque<ComparedTable> pairs =
        DescribeForComparing(link, std::vector<const TableRecord*>(group.begin(), group.end()));
    const auto pair_of = [&](const TableRecord* record) {
      return std::ranges::find(pairs, record, &ComparedTable::record);
    };
    StoredRows rows(attempt, link, loaders, on_progress);
    for (const TableImport* import : group) {
      if (pair_of(import) != pairs.end()) Compare(rows, loaders, *import, *pair_of(import));
    }
    rows.Run();
    on_progress({.tables = std::ssize(group)});
    for (const TableImport* import : group) {
      const std::string difference = pair_of(import) == pairs.end()
                                         ? "does not exist"
                                         : DifferenceOf(*pair_of(import), import->source.where);
      if (difference.empty()) continue;
      const std::string name = import->destination.Display();
      attempt.tracker().AddResult({name, kDiffers, difference});
      differences.push_back(fmt::format("{} {}", name, difference));
    }
  }
  return differences;
}

}  // namespace headroom
