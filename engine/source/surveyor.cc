#include "engine/source/surveyor.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/base/clock.h"
#include "engine/sizing/costs.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

// No server takes more in a packet. An endless value stops here.
constexpr Bytes kWidestRow = 1 * kGiB;

}  // namespace

Surveyor::Surveyor(const Storage& storage, Bytes memory, std::stop_token stop,
                   std::span<const age::Identity> identities)
    : storage_(storage),
      stop_(std::move(stop)),
      budget_(memory),
      reader_(storage, MakeAnyDecompressor(std::max(memory / 2, kDecompressorCost), budget_),
              budget_, identities),
      read_ahead_(budget_, 64 * kKiB, "a parsing buffer"),
      batch_(budget_, kMinBuffer, kMinBuffer) {}

PackedReader& Surveyor::Open(const std::string& name) {
  ThrowIfStopped(stop_);
  reader_.Open(name);
  return reader_;
}

std::string Surveyor::ReadText(StoredFile& file, Bytes limit) {
  std::string text = ReadAll(Open(file.name), file.name, limit);
  file.checksum = reader_.checksum();
  return text;
}

void Surveyor::Count(DataFile& file, const RowOpener& open_rows) {
  file.stored.revision = storage_.Revision(file.stored.name);
  const auto source = open_rows(Open(file.stored.name), file.stored.name, read_ahead_);
  size_t column = 0;
  Bytes row_bytes = 0;
  int64_t line = 0;
  for (batch_.Clear();; batch_.open() ? batch_.ClearOpenRow() : batch_.Clear()) {
    ThrowIfStopped(stop_);
    bool in_row = batch_.open();
    source->Fill(batch_, std::numeric_limits<int64_t>::max());
    RowBatch::Cursor cursor(batch_);
    if (cursor.empty()) break;
    while (!cursor.empty()) {
      if (!std::exchange(in_row, true)) line = cursor.TakeLine();
      while (column < source->columns().size() && !cursor.empty()) {
        const Piece piece = cursor.TakePiece();
        row_bytes += std::ssize(piece.bytes);
        if (!piece.continues) ++column;
      }
      if (row_bytes > kWidestRow) {
        throw Error(Reason::kDumpDamaged,
                    "{}, line {}: a row is longer than the limit of {}; look for an unclosed quote",
                    file.stored.name, line, FormatSize(kWidestRow));
      }
      if (column < source->columns().size()) break;
      ++file.rows;
      file.bytes += row_bytes + 2 * std::ssize(source->columns());
      file.widest_row = std::max(file.widest_row, std::exchange(row_bytes, 0));
      column = 0;
      in_row = false;
    }
  }
  file.stored.checksum = reader_.checksum();
}

}  // namespace headroom
