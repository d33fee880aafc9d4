// Any bytes as a binary log. Each row event that is accepted survives being rewritten for a replay.

#include <cstdlib>

#include "engine/binlog/events/bytes.h"
#include "engine/binlog/events/walker.h"
#include "engine/storage/storage.h"
#include "tests/fuzz/refusal.h"

namespace headroom::binlog {
namespace {

struct BytesSource final : Source {
  explicit BytesSource(std::string_view bytes) : rest(bytes) {}

  size_t Read(std::span<char> out) override {
    const size_t size = rest.copy(out.data(), out.size());
    rest.remove_prefix(size);
    return size;
  }

  std::string_view rest;
};

struct RowCounter final : Visitor {
  void OnRows(const TableMap& table, const Event& rows) override {
    std::string again;
    AppendEvent(rows, "", /*checksummed=*/true, again);
    const TableMap same = ParseTableMap({.body = table.Body()});
    if (CountRows(rows, table) != CountRows(ParseEvent(again, /*checksummed=*/true), same))
      std::abort();
  }
};

// The seeds have no checksums, which would stop nearly every mutation.
void ReadLog(std::string_view bytes) {
  ByteReader file(bytes);
  file.Take(kMagic.size());
  BytesSource source(file.rest());
  RowCounter counter;
  Walker walker(Numbering::kMysqlGtids, kMiB, counter);
  walker.MoveTo("binlog.000001", kMagic.size());
  for (std::string room; ReadEvent(source, kMiB, room);) {
    const Event event = walker.Take(room);
    if (event.type == Type::kPreviousGtids || event.type == Type::kGtidList)
      Position::Listed(event).Text();
  }
}

}  // namespace
}  // namespace headroom::binlog

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return headroom::ReadOrRefuse(data, size, headroom::binlog::ReadLog);
}
