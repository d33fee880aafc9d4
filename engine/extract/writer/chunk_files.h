#pragma once

#include <functional>
#include <vector>

#include "engine/rows/row_sink.h"
#include "engine/rows/row_writer.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Writes one chunk's rows into files of about a batch each. A chunk with no rows has no file.
class ChunkFiles final : public RowSink {
 public:
  // This is called now and then with the rows and bytes written since the call before.
  using OnProgress = std::function<void(int64_t rows, Bytes bytes)>;

  ChunkFiles(const Attempt& attempt, const ServerLink& link, RowWriter& writer, const Table& table,
             int64_t chunk_number, OnProgress on_progress)
      : attempt_(attempt),
        link_(link),
        writer_(writer),
        table_(table),
        chunk_number_(chunk_number),
        on_progress_(std::move(on_progress)) {}

  void WholeRow(const Row& row, size_t columns) override;
  void BeginRow() override;
  void EndRow() override;
  void Null() override { writer_.Null(); }
  void Value(std::string_view bytes) override { writer_.Value(bytes); }
  void BeginValue() override { writer_.BeginValue(); }
  void Append(std::string_view bytes) override { writer_.Append(bytes); }
  void EndValue() override { writer_.EndValue(); }

  void CloseFile();
  // Returns the files that have been closed, also after a failure.
  const std::vector<DataFile>& files() const { return files_; }

 private:
  static Bytes ReportBytes(const Attempt& attempt, const ServerLink& link);
  void Report(int64_t rows, Bytes bytes);

  const Attempt& attempt_;
  const ServerLink& link_;
  RowWriter& writer_;
  const Table& table_;
  int64_t chunk_number_;
  OnProgress on_progress_;
  Bytes report_bytes_ = ReportBytes(attempt_, link_);

  std::vector<DataFile> files_;
  bool file_is_open_ = false;
  int64_t reported_rows_ = 0;  // These two count only the open file.
  Bytes reported_bytes_ = 0;
};

}  // namespace headroom
