#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "engine/base/options.h"
#include "engine/memory/budget.h"

namespace headroom {

// The memory that a decompressor of Headroom's own files may hold. A worker's cost includes it.
inline constexpr Bytes kDecompressorCost = 1536 * kKiB;

// One direction of a compression format. Its context is charged once and reused for every file.
class Codec {
 public:
  struct Step {
    size_t produced = 0;
    bool ended = false;  // The stream is complete.
  };

  virtual ~Codec() = default;

  virtual void Reset() = 0;
  // Prepares for another stream of the same format, which follows in the file after one has ended.
  virtual void NextFrame() { Reset(); }

  // Consumes from the front of `in` and writes to `out`. `last` says that no input follows; the
  // caller then repeats until the stream has ended. Throws kDumpDamaged for input that is not
  // valid.
  virtual Step Run(std::string_view& in, std::span<char> out, bool last) = 0;

  // Returns the most memory that it has held so far.
  virtual Bytes peak_memory() const { return kDecompressorCost; }
};

std::unique_ptr<Codec> MakeCompressor(Compression compression, Budget& budget);
std::unique_ptr<Codec> MakeDecompressor(Compression compression, Budget& budget);

// Returns a decompressor for other tools' files, which tells plain, gzip, zstd and snappy apart by
// the first bytes. A file whose zstd window needs more than `memory` throws kMemoryLimitTooSmall.
std::unique_ptr<Codec> MakeAnyDecompressor(Bytes memory, Budget& budget);

// Returns ".zst", ".gz" or "".
std::string_view SuffixOf(Compression compression);

}  // namespace headroom
