// Any bytes as a folder of Dumpling's, mydumper's or MySQL Shell's. Each file starts with a line
// that holds a form feed and its name.

#include "engine/source/complete_dump.h"
#include "tests/fuzz/refusal.h"
#include "tests/unit/engine/helpers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return headroom::ReadOrRefuse(data, size, [](std::string_view text) {
    const headroom::TextFolder folder(text);
    const headroom::CompleteDump dump(folder, 64 * headroom::kMiB, {});
  });
}
