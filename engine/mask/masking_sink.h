#pragma once

#include <optional>
#include <string>

#include "engine/mask/masker.h"
#include "engine/rows/row_sink.h"

namespace headroom {

// Passes a table's rows on with its masks applied. NULL stays NULL under every mask.
class MaskingSink final : public RowSink {
 public:
  // The key may be empty if no mask of the table needs it.
  MaskingSink(const Table& table, std::string_view key, RowSink& next);

  void WholeRow(const Row& row, size_t columns) override;
  void BeginRow() override;
  void EndRow() override { next_.EndRow(); }
  void Null() override;
  void Value(std::string_view bytes) override;
  void BeginValue() override;
  void Append(std::string_view bytes) override;
  void EndValue() override;

 private:
  bool Keeps() const { return table_.masks[column_].kind == MaskKind::kKeep; }
  std::optional<std::string_view> Masked(size_t column, std::string_view value);

  const Table& table_;
  RowSink& next_;
  std::optional<Masker> masker_;
  size_t column_ = 0;
  std::string head_;  // It is what a mask reads of a value that comes in pieces.
  // These hold a whole row.
  std::vector<std::string> results_;
  std::vector<const char*> values_;
  std::vector<unsigned long> lengths_;
};

}  // namespace headroom
