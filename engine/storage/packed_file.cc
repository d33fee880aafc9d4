#include "engine/storage/packed_file.h"

#include "engine/base/locate.h"
#include "engine/base/pulse.h"

namespace headroom {
namespace {

constexpr Bytes kPackedBlock = 256 * kKiB;

void RequireChecksum(const StoredFile& file, const std::string& found) {
  if (found == file.checksum) return;
  throw Located({Reason::kDumpDamaged,
                 "{} does not match its checksum in the manifest; restore it from another copy, or "
                 "dump again",
                 file.name},
                {.file = file.name});
}

}  // namespace

PackedWriter::PackedWriter(Storage& storage, Compression compression, Budget& budget,
                           std::span<const age::Recipient> recipients)
    : storage_(storage),
      suffix_(SuffixOf(compression)),
      open_file_(budget, storage.write_cost(), "an open file"),
      codec_(MakeCompressor(compression, budget)),
      packed_(budget, kPackedBlock, "a write buffer") {
  if (recipients.empty()) return;
  encryptor_.emplace(recipients, budget, [this](std::string_view bytes) { Store(bytes); });
  suffix_ += age::kSuffix;
}

void PackedWriter::Open(const std::string& name) {
  Discard();
  codec_->Reset();
  checksum_.Reset();
  packed_.Clear();
  if (encryptor_) encryptor_->Start();
  file_ = {.name = name + suffix_};
  sink_ = storage_.Create(file_.name);
}

StoredFile PackedWriter::Finish(std::string_view last_bytes) {
  Pack(last_bytes, true);
  sink_->Finish();
  sink_.reset();
  file_.checksum = checksum_.Hex();
  return file_;
}

void PackedWriter::Pack(std::string_view bytes, bool last) {
  for (bool ended = false; last ? !ended : !bytes.empty();) {
    const Codec::Step step = codec_->Run(bytes, packed_.spare(), last);
    packed_.Grow(step.produced);
    ended = step.ended;
    if (packed_.room() > 0 && !ended) continue;
    encryptor_ ? encryptor_->Write(packed_.view(), ended) : Store(packed_.view());
    packed_.Clear();
  }
}

void PackedWriter::Store(std::string_view bytes) {
  sink_->Write(bytes);
  Pulse();
  checksum_.Add(bytes);
  file_.size += std::ssize(bytes);
}

PackedReader::PackedReader(const Storage& storage, std::unique_ptr<Codec> codec, Budget& budget,
                           std::span<const age::Identity> identities)
    : storage_(storage),
      open_file_(budget, storage.read_cost(), "an open file"),
      codec_(std::move(codec)),
      packed_(budget, kPackedBlock, "a read buffer") {
  if (identities.empty()) return;
  decryptor_.emplace(identities, budget, [this](std::span<char> out) { return ReadStored(out); });
}

std::string PackedReader::ChecksumOf(const std::string& name) {
  OpenStored(name);
  Checksum checksum;
  while (const size_t size = source_->Read(packed_.spare())) {
    checksum.Add({packed_.data(), size});
    Pulse();
  }
  return checksum.Hex();
}

void PackedReader::Verify(const StoredFile& file) {
  if (file.revision && file.revision == storage_.Revision(file.name)) return;
  RequireChecksum(file, ChecksumOf(file.name));
}

void PackedReader::OpenStored(const std::string& name) {
  name_ = name;
  source_ = storage_.Open(name);
  codec_->Reset();
  unread_ = {};
  checksum_.Reset();
  stored_bytes_ = 0;
  source_ended_ = frame_ended_ = false;
}

void PackedReader::Open(const std::string& name) {
  OpenStored(name);
  encrypted_ = name.ends_with(age::kSuffix);
  if (!encrypted_) return;
  Locating({.file = name}, [&] {
    if (!decryptor_) {
      throw Error(Reason::kWrongKey,
                  "{} is encrypted; give the private key of one of its recipients", name);
    }
    decryptor_->Start(name);
  });
}

void PackedReader::OpenVerified(const StoredFile& file) {
  const std::span<char> block = packed_.spare();
  if (file.size < std::ssize(block) && !file.name.ends_with(age::kSuffix)) {
    Open(file.name);
    size_t size = 0;
    for (size_t added = 1; added > 0 && size < block.size(); size += added)
      added = ReadStored(block.subspan(size));
    unread_ = {block.data(), size};
    if (size < block.size()) return RequireChecksum(file, checksum());
  }
  Verify(file);
  Open(file.name);
}

size_t PackedReader::ReadStored(std::span<char> out) {
  const size_t size = source_->Read(out);
  checksum_.Add({out.data(), size});
  Pulse();
  stored_bytes_ += static_cast<Bytes>(size);
  return size;
}

// Files that were joined with cat, or made by pigz or pzstd, hold one frame after another.
size_t PackedReader::Read(std::span<char> out) {
  while (true) {
    if (unread_.empty() && !source_ended_) {
      unread_ = encrypted_ ? decryptor_->Next()
                           : std::string_view(packed_.data(), ReadStored(packed_.spare()));
      source_ended_ = unread_.empty();
    }
    if (frame_ended_ && source_ended_) return 0;
    if (frame_ended_) codec_->NextFrame();
    Codec::Step step;
    try {
      step = codec_->Run(unread_, out, source_ended_);
    } catch (const Error& error) {
      throw Error(error.reason(), "cannot decompress {}: {}", name_, error.what());
    }
    frame_ended_ = step.ended;
    if (step.produced > 0) return step.produced;
    if (source_ended_ && !frame_ended_) throw Error(Reason::kDumpDamaged, "{} is cut short", name_);
  }
}

}  // namespace headroom
