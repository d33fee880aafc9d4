#include "engine/mask/masking_sink.h"

#include <algorithm>

#include "engine/base/error.h"

namespace headroom {

MaskingSink::MaskingSink(const Table& table, std::string_view key, RowSink& next)
    : table_(table),
      next_(next),
      results_(table.columns.size()),
      values_(table.columns.size()),
      lengths_(table.columns.size()) {
  if (std::ranges::any_of(table.masks, IsKeyed, &ColumnMask::kind)) masker_.emplace(key);
}

void MaskingSink::WholeRow(const Row& row, size_t columns) {
  for (size_t i = 0; i < columns; ++i) {
    std::optional<std::string_view> value;
    if (!row.IsNull(i)) value = Masked(i, row[i]);
    if (value && IsKeyed(table_.masks[i].kind)) value = results_[i] = *value;
    values_[i] = value ? value->data() : nullptr;
    lengths_[i] = value ? value->size() : 0;
  }
  next_.WholeRow({values_.data(), lengths_.data(), columns}, columns);
}

void MaskingSink::BeginRow() {
  column_ = 0;
  next_.BeginRow();
}

void MaskingSink::Null() {
  ++column_;
  next_.Null();
}

void MaskingSink::Value(std::string_view bytes) {
  const std::optional<std::string_view> value = Masked(column_++, bytes);
  value ? next_.Value(*value) : next_.Null();
}

void MaskingSink::BeginValue() { Keeps() ? next_.BeginValue() : head_.clear(); }

void MaskingSink::Append(std::string_view bytes) {
  if (Keeps()) return next_.Append(bytes);
  head_ += bytes.substr(0, kMaskedBytes - head_.size());
}

void MaskingSink::EndValue() {
  if (!Keeps()) return Value(head_);
  ++column_;
  next_.EndValue();
}

std::optional<std::string_view> MaskingSink::Masked(size_t column, std::string_view value) {
  const ColumnMask& mask = table_.masks[column];
  if (mask.kind == MaskKind::kKeep) return value;
  if (mask.kind == MaskKind::kConstant) return mask.constant;
  if (!masker_ || !IsKeyed(mask.kind)) return std::nullopt;
  if (mask.kind == MaskKind::kDigits && mask.unique && !IsAscii(value)) {
    throw Error(Reason::kSourceChanged, "{}.{} has got a value that Digits cannot keep unique",
                table_.name.Display(), table_.columns[column].name);
  }
  return masker_->Mask(table_.columns[column], mask, value);
}

}  // namespace headroom
