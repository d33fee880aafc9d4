#pragma once

#include <functional>
#include <vector>

#include "engine/dump/queries.h"
#include "engine/format/row_writer.h"
#include "engine/job/session.h"

namespace headroom {

// Streams one chunk from the server into files. Use it once.
class ChunkDumper {
 public:
  // Called now and then with the rows and bytes written since the call before.
  using OnProgress = std::function<void(int64_t rows, Bytes bytes)>;

  // Rows wider than `slice_bytes` are read in slices of that size.
  ChunkDumper(JobContext& context, Session& session, RowWriter& writer, const Table& table,
              int64_t chunk_number, Bytes slice_bytes, OnProgress on_progress);

  // A chunk with no rows has no file.
  void Dump(const Chunk& chunk);
  // Those that are finished, also after a failure.
  const std::vector<DataFile>& files() const { return files_; }

 private:
  Cost CostOf(const Segment& segment, bool sliced) const;
  void CopyRows(const Selection& rows);
  void CopySlices(const Selection& rows, Bytes longest_value);
  void CopyRowByRow(const Selection& rows);
  void CopyValueInSlices(const Selection& row, const Column& column, Bytes length);
  void CopySmallColumns(const Row& row, size_t& column, size_t& field);
  void CopyValue(const Row& row, size_t field);

  void BeginRow();
  void EndRow();
  void CloseFile();
  void Report(int64_t rows, Bytes bytes);

  JobContext& context_;
  Session& session_;
  RowWriter& writer_;
  const Table& table_;
  int64_t chunk_number_;
  Bytes slice_bytes_;
  OnProgress on_progress_;

  std::vector<DataFile> files_;
  bool file_is_open_ = false;
  int64_t reported_rows_ = 0;  // Of the open file.
  Bytes reported_bytes_ = 0;
};

}  // namespace headroom
