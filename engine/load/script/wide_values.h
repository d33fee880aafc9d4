#pragma once

#include <functional>
#include <memory>

#include "engine/load/plan/load_target.h"
#include "engine/rows/row_source.h"
#include "engine/source/sqlfile/script.h"

namespace headroom {

// A row of an SQL file that is too wide to send as its text, decoded for the loader.
class WideValues final : private Source {
 public:
  // `start` is what has been read of the row. `on_width` is told how wide it has proved so far.
  // Reading throws kUnsupportedDump for a value that only the server could work out.
  WideValues(Script& script, std::string start, const Table& table, const LoadTarget& target,
             Buffer& scratch, std::function<void(Bytes)> on_width);

  RowSource& rows() { return *rows_; }

 private:
  size_t Read(std::span<char> out) override;

  Script& script_;
  std::string text_;
  std::string_view unread_;
  bool ended_ = false;
  std::function<void(Bytes)> on_width_;
  std::unique_ptr<RowSource> rows_;
};

}  // namespace headroom
