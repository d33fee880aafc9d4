#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "engine/memory/buffer.h"

namespace headroom {

// A value, or a part of one where a row is wider than the batch allows.
struct Piece {
  std::string_view bytes;
  bool null = false;
  bool continues = false;
};

// Decoded rows, in the one form that every source fills and the loader reads. It holds whole rows
// and then, if a row proved wider than `row_bytes`, the open start of that row.
class RowBatch {
 public:
  // The longest run that may be appended to a value without asking RowRoom().
  static constexpr size_t kSmallValue = 512;

  RowBatch(Budget& budget, Bytes batch_bytes, Bytes row_bytes)
      : data_(budget, batch_bytes + row_bytes + 2 * kSmallValue, "a batch of rows"),
        target_(batch_bytes),
        row_bytes_(row_bytes) {}

  // Lowers the size at which the batch counts as full.
  void Halve() { target_ = (target_ + 1) / 2; }

  // Sources fill the batch with these methods.
  bool full() const { return data_.size() >= target_; }
  size_t RowRoom() const { return row_bytes_ - std::min(row_bytes_, data_.size() - part_start_); }
  void BeginRow(int64_t line) {
    AppendRaw(line);
    open_ = true;
  }
  void BeginValue() {
    value_start_ = data_.size();
    AppendRaw(uint32_t{0});
  }
  Buffer& value() { return data_; }
  void EndValue() { Close(0); }
  void EndNull() { Close(kNull); }
  void EndPiece() { Close(kContinues); }
  void EndRow() {
    part_start_ = whole_bytes_ = data_.size();
    ++rows_;
    open_ = false;
  }

  // The loader reads and empties the batch with these methods.
  int64_t rows() const { return rows_; }
  bool open() const { return open_; }
  void DropWholeRows() {
    data_.DropFront(whole_bytes_);
    part_start_ = whole_bytes_ = 0;
    rows_ = 0;
  }
  void Clear() {
    data_.Clear();
    part_start_ = whole_bytes_ = 0;
    rows_ = 0;
    open_ = false;
  }
  Bytes bytes() const { return static_cast<Bytes>(data_.size()); }
  // Each makes room for the next part of the open row. The first needs a batch that is not full.
  void ExtendOpenRow() { part_start_ = data_.size(); }
  void ClearOpenRow() {
    data_.Clear();
    part_start_ = whole_bytes_ = 0;
  }

  // Reads a batch from its start: each row is a line number, then a piece for each column.
  class Cursor {
   public:
    explicit Cursor(const RowBatch& batch) : rest_(batch.data_.view()) {}

    bool empty() const { return rest_.empty(); }
    int64_t TakeLine() { return Take<int64_t>(); }
    Piece TakePiece() {
      const auto header = Take<uint32_t>();
      const Piece piece{rest_.substr(0, header & kLength), (header & kNull) != 0,
                        (header & kContinues) != 0};
      rest_.remove_prefix(piece.bytes.size());
      return piece;
    }

   private:
    template <typename Number>
    Number Take() {
      Number number{};
      std::memcpy(&number, rest_.data(), sizeof number);
      rest_.remove_prefix(sizeof number);
      return number;
    }

    std::string_view rest_;
  };

 private:
  static constexpr uint32_t kNull = 1U << 31;
  static constexpr uint32_t kContinues = 1U << 30;
  static constexpr uint32_t kLength = kContinues - 1;

  template <typename Number>
  void AppendRaw(Number number) {
    data_.Append({reinterpret_cast<const char*>(&number), sizeof number});
  }
  void Close(uint32_t flags) {
    const uint32_t header =
        static_cast<uint32_t>(data_.size() - value_start_ - sizeof header) | flags;
    std::memcpy(data_.data() + value_start_, &header, sizeof header);
  }

  Buffer data_;
  size_t target_;
  size_t row_bytes_;
  size_t whole_bytes_ = 0;
  size_t part_start_ = 0;  // The offset of the part that is being added to the open row.
  size_t value_start_ = 0;
  int64_t rows_ = 0;
  bool open_ = false;
};

}  // namespace headroom
