#include "engine/sizing/table_costs.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace headroom {
namespace {

// A trigger that logs each changed column takes this much text for one.
constexpr int32_t kAuditBytesPerColumn = 90;

// A cache of `entries` holds at worst the costliest tables.
Bytes SumOfLargest(std::vector<Bytes>& costs, int64_t entries) {
  const auto end = costs.begin() + std::min<int64_t>(entries, std::ssize(costs));
  std::nth_element(costs.begin(), end, costs.end(), std::greater());
  return std::reduce(costs.begin(), end);
}

// In a shared cache that overflows, sessions open anew what the first one has opened, and the
// allocator keeps that one's memory for it.
int CachesFilled(int64_t tables, const TableCaches& caches) {
  return caches.shared && tables >= caches.Share() ? 2 : 1;
}

// The cache counts less than half of what its words take.
Bytes FulltextCache(Bytes setting) { return setting / 2 * 5; }

}  // namespace

Bytes DefinitionCost(const TableShape& shape) {
  const Bytes columns = shape.columns;
  const Bytes partition = 12 * kKiB + 300 * columns + shape.index_parts * kKiB;
  return 16 * kKiB + 2800 * columns + 2 * kKiB * shape.index_parts + shape.partitions * partition +
         Bytes{8} * shape.member_bytes + Bytes{2} * shape.record_bytes;
}

// Each handle parses the expressions and the triggers anew.
Bytes HandleCost(const TableShape& shape) {
  return 10 * kKiB + Bytes{600} * shape.columns + Bytes{300} * shape.index_parts +
         Bytes{500} * shape.partitions + Bytes{2} * shape.record_bytes +
         Bytes{200} * shape.expression_bytes + Bytes{300} * shape.trigger_bytes;
}

TableLoad LoadOf(std::span<const TableShape> shapes, const TableCaches& caches, bool measured) {
  std::vector<Bytes> definitions;
  std::vector<Bytes> handles;
  Bytes fulltext = 0;
  for (TableShape shape : shapes) {
    if (shape.hides_triggers && !measured)
      shape.trigger_bytes = std::max(shape.trigger_bytes, kAuditBytesPerColumn * shape.columns);
    definitions.push_back(DefinitionCost(shape));
    handles.push_back(HandleCost(shape));
    fulltext += std::min(FulltextCache(caches.fulltext_per_table), 50 * shape.FulltextBytes());
  }
  TableLoad load{.all_open = std::reduce(handles.begin(), handles.end())};
  load.per_session = SumOfLargest(handles, caches.per_session);
  load.once =
      SumOfLargest(definitions, caches.definitions) +
      CachesFilled(std::ssize(shapes), caches) * SumOfLargest(handles, caches.first_session) +
      std::min(fulltext, FulltextCache(caches.fulltext_total));
  return load;
}

TableLoad WithSurcharge(TableLoad load, Bytes surcharge, int64_t tables,
                        const TableCaches& caches) {
  if (surcharge <= 0) return load;
  load.once += CachesFilled(tables, caches) * surcharge * std::min(tables, caches.first_session);
  load.per_session += surcharge * std::min(tables, caches.per_session);
  load.all_open += surcharge * tables;
  return load;
}

Bytes FulltextCost(Bytes text_bytes) { return 12 * text_bytes; }

// The cache is stored in the background, and meanwhile grows far past its setting.
Bytes FulltextBacklog(const TableShape& shape, const TableCaches& caches) {
  return std::min(30 * caches.fulltext_per_table, 60 * shape.FulltextBytes());
}

Bytes IndexBuildCost(std::span<const IndexSize> indexes, int64_t rows, Bytes table_bytes,
                     const IndexSorting& sorting) {
  constexpr Bytes kEntryHeader = 4;
  constexpr Bytes kLeastField = 4;
  constexpr Bytes kFieldInMemory = 32;
  const Bytes row_bytes = table_bytes / std::max<int64_t>(rows, 1);
  Bytes cost = indexes.empty() ? 0 : 4 * sorting.buffer;
  for (const IndexSize& index : indexes) {
    // Two threads sort the words into six buffers each, and every word carries its row and place.
    if (index.fulltext) {
      cost += 12 * sorting.buffer + 4 * table_bytes;
      continue;
    }
    // A merge writes every entry a second time.
    cost +=
        2 * (rows * kEntryHeader + rows * std::min(index.entry_bytes, row_bytes + index.key_bytes));
    // The buffer counts the entries' bytes, and not the structures that point to them.
    if (sorting.buffer_per_index) {
      cost += sorting.buffer + std::min(rows, sorting.buffer / (kLeastField * index.fields)) *
                                   kFieldInMemory * (1 + index.fields);
    }
  }
  return cost;
}

// MySQL divides its buffer among a statement's indexes and threads, and so merges many short runs.
Bytes LargeSortBufferCost(std::span<const IndexSize> indexes, int64_t rows, Bytes table_bytes,
                          const IndexSorting& sorting) {
  constexpr Bytes kLeastBuild = 64 * kMiB;
  const bool gains = !sorting.buffer_per_index && indexes.size() > 1 &&
                     std::ranges::none_of(indexes, &IndexSize::fulltext) &&
                     IndexBuildCost(indexes, rows, table_bytes, sorting) >= kLeastBuild;
  return gains ? 10 * std::max<Bytes>(kLargeSortBuffer - sorting.buffer, 0) : 0;
}

}  // namespace headroom
