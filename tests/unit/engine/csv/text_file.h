#pragma once

// A CSV file in memory, read as an import reads it. The fuzzer uses this too.

#include <sys/mman.h>
#include <unistd.h>

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "engine/load/loader/wide_row.h"
#include "engine/source/csv/file_survey.h"
#include "engine/storage/local_folder.h"

namespace headroom::csv {

using Values = std::vector<std::optional<std::string>>;

class TextFile {
 public:
  explicit TextFile(std::string_view bytes) {
    if (write(descriptor_, bytes.data(), bytes.size()) != std::ssize(bytes)) std::abort();
  }
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;
  ~TextFile() { close(descriptor_); }

  SurveyedFile Survey(const CsvOptions& options, const std::vector<TargetColumn>& table) {
    return SurveyFile(surveyor_, {std::to_string(descriptor_)}, options, table);
  }

  // A row that is wider than `row_bytes` comes in pieces.
  std::vector<Values> Load(const SurveyedFile& file, Bytes row_bytes) {
    const std::string& name = file.data.stored.name;
    const auto source = file.open_rows(surveyor_.Open(name), name, surveyor_.scratch());
    RowBatch batch(surveyor_.budget(), row_bytes, row_bytes);
    std::vector<Values> rows;
    const auto add_row = [&](auto take) {
      Values& values = rows.emplace_back(source->columns().size());
      for (std::optional<std::string>& value : values) {
        Piece piece = take();
        if (piece.null) continue;
        for (value = piece.bytes; piece.continues; *value += piece.bytes) piece = take();
      }
    };
    for (;; batch.Clear()) {
      source->Fill(batch, std::numeric_limits<int64_t>::max());
      if (batch.rows() == 0 && !batch.open()) return rows;
      RowBatch::Cursor cursor(batch);
      for (int64_t i = 0; i < batch.rows(); ++i) {
        cursor.TakeLine();
        add_row([&] { return cursor.TakePiece(); });
      }
      if (!batch.open()) continue;
      batch.DropWholeRows();
      WideRow row(batch, *source);
      add_row([&] { return row.Take(); });
    }
  }

 private:
  int descriptor_ = memfd_create("csv", 0);
  std::unique_ptr<Storage> folder_ = OpenLocalFolder("/proc/self/fd");
  Surveyor surveyor_{*folder_, 28 * kMiB, {}};
};

}  // namespace headroom::csv
