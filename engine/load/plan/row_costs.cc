#include "engine/load/plan/row_costs.h"

#include <algorithm>

#include "engine/sizing/json_cost.h"

namespace headroom {

Bytes ParsingCost(const RowBatch& batch, const LoadTarget& target) {
  if (std::ranges::none_of(target.columns, &LoadColumn::is_json)) return 0;
  Bytes most = 0;
  RowBatch::Cursor cursor(batch);
  for (int64_t row = 0; row < batch.rows(); ++row) {
    cursor.TakeLine();
    JsonCost json;
    for (const LoadColumn& column : target.columns) {
      const Piece piece = cursor.TakePiece();
      if (column.is_json && piece.bytes.size() >= kLeastCostlyJson) json.Add(piece.bytes);
    }
    most = std::max(most, json.Total());
  }
  return most;
}

Bytes ParsingCostOfOpenRow(const RowBatch& batch, const LoadTarget& target, Bytes row_bytes) {
  RowBatch::Cursor cursor(batch);
  cursor.TakeLine();
  JsonCost json;
  size_t column = 0;
  while (!cursor.empty()) {
    const Piece piece = cursor.TakePiece();
    if (target.columns[column].is_json) json.Add(piece.bytes);
    row_bytes -= std::ssize(piece.bytes);
    if (!piece.continues) ++column;
  }
  const bool rest_is_json = column < target.columns.size() && target.columns[column].is_json;
  return json.Total(rest_is_json ? row_bytes : 0);
}

}  // namespace headroom
