// Any bytes as a manifest, or as a folder's owner marker. What is accepted names only files inside
// the dump, and survives being written again.

#include "engine/dumpfile/manifest.h"

#include <cstdlib>

#include "tests/fuzz/refusal.h"

namespace headroom {
namespace {

struct TextSink final : Sink {
  void Write(std::string_view bytes) override { text += bytes; }
  void Finish() override {}

  std::string text;
};

void ReadManifest(std::string_view text) {
  const Manifest manifest = ParseManifest(text);
  for (const DumpedTable& table : manifest.tables) {
    if (Contains(table.schema.name, "/") || table.Rows() < 0 || table.DataBytes() < 0) std::abort();
    for (const DataFile& file : table.files) {
      if (Contains(file.stored.name, "/")) std::abort();
    }
  }
  TextSink first;
  TextSink second;
  WriteManifest(manifest, first);
  WriteManifest(ParseManifest(first.text), second);
  if (first.text != second.text) std::abort();
}

}  // namespace
}  // namespace headroom

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  headroom::ReadOrRefuse(data, size, headroom::ParseOwner);
  return headroom::ReadOrRefuse(data, size, headroom::ReadManifest);
}
