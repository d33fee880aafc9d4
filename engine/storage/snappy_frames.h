#pragma once

#include "engine/storage/codec.h"

namespace headroom {

inline constexpr std::string_view kSnappyMagic{"\xFF\x06\x00\x00sNaPpY", 10};

// Returns a decompressor for Snappy's framing format, which Dumpling writes and the snappy library
// does not read.
std::unique_ptr<Codec> MakeSnappyDecompressor(Budget& budget);

}  // namespace headroom
