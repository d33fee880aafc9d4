#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "engine/base/options.h"
#include "engine/memory/budget.h"

namespace headroom {

// One direction of a compression format. Its context is charged once and reused for every file.
class Codec {
 public:
  struct Step {
    size_t produced = 0;
    bool ended = false;  // The stream is complete.
  };

  virtual ~Codec() = default;

  virtual void Reset() = 0;

  // Consumes from the front of `in` and writes to `out`. `last` says that no input follows; the
  // caller then repeats until the stream has ended. Throws kDumpDamaged for input that is not
  // valid.
  virtual Step Run(std::string_view& in, std::span<char> out, bool last) = 0;
};

std::unique_ptr<Codec> MakeCompressor(Compression compression, Budget& budget);
std::unique_ptr<Codec> MakeDecompressor(Compression compression, Budget& budget);

// ".zst", ".gz" or ""
std::string_view SuffixOf(Compression compression);

}  // namespace headroom
