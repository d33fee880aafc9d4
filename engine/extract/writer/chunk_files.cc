#include "engine/extract/writer/chunk_files.h"

#include <algorithm>
#include <utility>

#include "engine/dumpfile/layout.h"

namespace headroom {

void ChunkFiles::WholeRow(const Row& row, size_t /*columns*/) {
  BeginRow();
  writer_.Values(row);
  EndRow();
}

// A throttle waits after each report, so a round of them should take about a second.
Bytes ChunkFiles::ReportBytes(const Attempt& attempt, const ServerLink& link) {
  const std::optional<Bytes> rate = attempt.request().pace.throttle.bytes_per_second;
  return rate ? std::min(kMiB, *rate / link.plan().threads) : kMiB;
}

void ChunkFiles::BeginRow() {
  if (!std::exchange(file_is_open_, true)) {
    writer_.Open(DataFileName(table_.name, chunk_number_, std::ssize(files_),
                              attempt_.request().dump.format),
                 table_);
    reported_rows_ = reported_bytes_ = 0;
  }
  writer_.BeginRow();
}

void ChunkFiles::EndRow() {
  writer_.EndRow();
  if (writer_.bytes() - reported_bytes_ >= report_bytes_) Report(writer_.rows(), writer_.bytes());
  // Twice the batch, so that a chunk whose text came out a little long stays one file.
  if (writer_.bytes() >= 2 * link_.plan().batch_bytes) CloseFile();
}

void ChunkFiles::CloseFile() {
  if (!std::exchange(file_is_open_, false)) return;
  const DataFile& file = files_.emplace_back(writer_.Finish());
  Report(file.rows, file.bytes);
}

void ChunkFiles::Report(int64_t rows, Bytes bytes) {
  on_progress_(rows - std::exchange(reported_rows_, rows),
               bytes - std::exchange(reported_bytes_, bytes));
}

}  // namespace headroom
