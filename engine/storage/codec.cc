#include "engine/storage/codec.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "engine/base/error.h"
#include "engine/sizing/quantity.h"
#include "engine/storage/snappy_frames.h"

namespace headroom {
namespace {

// Level 1 takes a third of the CPU of level 3. The window fixes the size of both contexts.
constexpr int kLevel = 1;
constexpr int kZstdWindowLog = 19;
constexpr Bytes kZstdCost = 1536 * kKiB;
constexpr int kGzipWindowBits = 15 + 16;
constexpr Bytes kGzipCost = 384 * kKiB;

class Copier final : public Codec {
 public:
  void Reset() override {}

  Step Run(std::string_view& in, std::span<char> out, bool last) override {
    const size_t size = in.copy(out.data(), out.size());
    in.remove_prefix(size);
    return {size, last && in.empty()};
  }
};

size_t CheckZstd(size_t result, Reason reason) {
  if (ZSTD_isError(result) != 0) throw Error(reason, "zstd: {}", ZSTD_getErrorName(result));
  return result;
}

class ZstdCompressor final : public Codec {
 public:
  explicit ZstdCompressor(Budget& budget) : reservation_(budget, kZstdCost, "a zstd compressor") {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_windowLog, kZstdWindowLog);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void Reset() override { ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only); }

  Step Run(std::string_view& in, std::span<char> out, bool last) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t left = CheckZstd(
        ZSTD_compressStream2(context_.get(), &output, &input, last ? ZSTD_e_end : ZSTD_e_continue),
        Reason::kInternalError);
    in.remove_prefix(input.pos);
    return {output.pos, last && left == 0};
  }

 private:
  Reservation reservation_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), &ZSTD_freeCCtx};
};

class ZstdDecompressor final : public Codec {
 public:
  ZstdDecompressor(Bytes memory, int window_log, Budget& budget)
      : reservation_(budget, memory, "a zstd decompressor"), memory_(memory) {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, window_log);
  }

  void Reset() override { ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only); }

  // A window that is too large is found while only `out` of it has been touched.
  Step Run(std::string_view& in, std::span<char> out, bool /*last*/) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t left =
        CheckZstd(ZSTD_decompressStream(context_.get(), &output, &input), Reason::kDumpDamaged);
    peak_ = std::max(peak_, static_cast<Bytes>(ZSTD_sizeof_DCtx(context_.get())));
    if (peak_ > memory_) {
      throw Error(Reason::kMemoryLimitTooSmall,
                  "its zstd window takes {}, and the job can spare {}; raise the memory limit, or "
                  "compress the file at a lower level",
                  FormatSize(peak_), FormatSize(memory_));
    }
    in.remove_prefix(input.pos);
    return {output.pos, left == 0};
  }

  Bytes peak_memory() const override { return peak_; }

 private:
  Reservation reservation_;
  Bytes memory_;
  Bytes peak_ = kDecompressorCost;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
};

class Gzip final : public Codec {
 public:
  enum class Direction { kCompress, kDecompress };

  Gzip(Direction direction, Budget& budget)
      : reservation_(budget, kGzipCost, "a gzip context"),
        compress_(direction == Direction::kCompress) {
    const int result = compress_ ? deflateInit2(&stream_, kLevel, Z_DEFLATED, kGzipWindowBits, 8,
                                                Z_DEFAULT_STRATEGY)
                                 : inflateInit2(&stream_, kGzipWindowBits);
    if (result != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { compress_ ? deflateEnd(&stream_) : inflateEnd(&stream_); }

  void Reset() override { compress_ ? deflateReset(&stream_) : inflateReset(&stream_); }

  Step Run(std::string_view& in, std::span<char> out, bool last) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    const int result =
        compress_ ? deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH) : inflate(&stream_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      throw Error(Reason::kDumpDamaged, "gzip: {}",
                  stream_.msg != nullptr ? stream_.msg : zError(result));
    }
    in.remove_prefix(in.size() - stream_.avail_in);
    return {out.size() - stream_.avail_out, result == Z_STREAM_END};
  }

 private:
  Reservation reservation_;
  bool compress_;
  z_stream stream_{};
};

class AnyDecompressor final : public Codec {
 public:
  AnyDecompressor(Bytes memory, Budget& budget)
      : reservation_(budget, memory, "a decompressor"), memory_(memory), own_budget_(memory) {}

  void Reset() override { chosen_ = false; }

  Step Run(std::string_view& in, std::span<char> out, bool last) override {
    if (!std::exchange(chosen_, true)) Choose(in);
    const Step step = codec_->Run(in, out, last);
    peak_ = std::max(peak_, codec_->peak_memory());
    return step;
  }

  void NextFrame() override { codec_->Reset(); }
  Bytes peak_memory() const override { return peak_; }

 private:
  void Choose(std::string_view start) {
    constexpr int kLargestWindowLog = 31;
    for (const std::string_view magic : {"\xFD"
                                         "7zXZ",
                                         "BZh91AY", "PK\x03\x04", "\x04\x22\x4D\x18"}) {
      if (!start.starts_with(magic)) continue;
      throw Error(Reason::kUnsupportedDump,
                  "it is an xz, bzip2, lz4 or zip file (as a spreadsheet's own format is); give it "
                  "as plain text, or in gzip or zstd");
    }
    codec_.reset();
    // pzstd starts with a frame that is to be skipped.
    if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) {
      codec_ = std::make_unique<ZstdDecompressor>(memory_, kLargestWindowLog, own_budget_);
    } else if (start.starts_with(kSnappyMagic)) {
      codec_ = MakeSnappyDecompressor(own_budget_);
    } else {
      codec_ = MakeDecompressor(
          start.starts_with("\x1F\x8B") ? Compression::kGzip : Compression::kNone, own_budget_);
    }
  }

  Reservation reservation_;
  Bytes memory_;
  Budget own_budget_;
  std::unique_ptr<Codec> codec_;
  bool chosen_ = false;
  Bytes peak_ = kDecompressorCost;
};

}  // namespace

std::unique_ptr<Codec> MakeAnyDecompressor(Bytes memory, Budget& budget) {
  return std::make_unique<AnyDecompressor>(memory, budget);
}

std::unique_ptr<Codec> MakeCompressor(Compression compression, Budget& budget) {
  if (compression == Compression::kZstd) return std::make_unique<ZstdCompressor>(budget);
  if (compression == Compression::kGzip)
    return std::make_unique<Gzip>(Gzip::Direction::kCompress, budget);
  return std::make_unique<Copier>();
}

std::unique_ptr<Codec> MakeDecompressor(Compression compression, Budget& budget) {
  if (compression == Compression::kZstd)
    return std::make_unique<ZstdDecompressor>(kDecompressorCost, kZstdWindowLog, budget);
  if (compression == Compression::kGzip)
    return std::make_unique<Gzip>(Gzip::Direction::kDecompress, budget);
  return std::make_unique<Copier>();
}

std::string_view SuffixOf(Compression compression) {
  if (compression == Compression::kNone) return "";
  return compression == Compression::kZstd ? ".zst" : ".gz";
}

}  // namespace headroom
