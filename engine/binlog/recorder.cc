#include "engine/binlog/recorder.h"

#include <algorithm>
#include <random>
#include <utility>

#include "engine/binlog/events/bytes.h"

namespace headroom::binlog {
namespace {

constexpr Bytes kBufferedTransaction = 4 * kMiB;
constexpr Bytes kSegmentBytes = 64 * kMiB;

}  // namespace

Recorder::Recorder(Storage& folder, Budget& budget, Options options, std::optional<Segment>& last,
                   Start start)
    : folder_(folder),
      options_(std::move(options)),
      last_(last),
      start_(std::move(start)),
      walker_(options_.numbering, options_.largest_event, *this),
      writer_(folder, Compression::kZstd, budget, options_.recipients),
      next_(last.value_or(Segment())),
      has_head_(start_.offset > kMagic.size()),
      seen_(next_.to),
      buffer_(budget, kBufferedTransaction, "a transaction") {
  BeginNext();
  walker_.MoveTo(start_.file, start_.offset);
}

void Recorder::BeginNext() {
  ++next_.number;
  next_.from = next_.to;
  next_.since = next_.latest;
  next_.data = {};
  next_.transactions = 0;
}

void Recorder::Take(std::string_view bytes) {
  const Event event = walker_.Take(bytes);
  if (walker_.took_part()) {
    if (keeps_) Keep(bytes);
    if (std::exchange(has_ended_, false)) Commit();
    return;
  }
  if (event.type == Type::kRotate && event.IsArtificial()) return TakeRotation(event);
  if (event.type == Type::kFormat) file_time_ = Instant(std::chrono::seconds(event.seconds));
  if ((event.type == Type::kPreviousGtids || event.type == Type::kGtidList) && !has_head_)
    TakeHead(Position::Listed(event));
  if (has_head_ && !walker_.is_open() && file_time_ != Instant()) MoveCursor();
}

void Recorder::OnFormat(std::string_view bytes) { format_ = bytes; }

// The server sends one before each file, even after a crash that left the last without an end.
void Recorder::TakeRotation(const Event& event) {
  ByteReader reader(event.body);
  const uint64_t offset = reader.Fixed(8);
  if (reader.rest() == walker_.file()) return;
  if (std::exchange(is_spilled_, false)) written_ = 0;
  if (next_.transactions > 0) Cut();
  walker_.MoveTo(std::string(reader.rest()), offset);
  has_head_ = false;
}

void Recorder::TakeHead(const Position& before) {
  const bool by_file = options_.numbering == Numbering::kFiles;
  seen_ = by_file ? Position(Numbering::kFiles) : before;
  if (by_file) seen_.Add(TransactionId::InFile(walker_.file(), 0));
  has_head_ = true;
  if (std::exchange(start_.begins_chain, false)) return BeginChain(seen_, start_.gap);
  if (by_file || next_.to.Covers(before)) return;
  // A chain that has no segment yet is replaced, and its gap is told with the new one's.
  if (next_.chain != next_.number) Cut();
  BeginChain(before,
             "the server has transactions that were never in its log, before " + walker_.file());
}

void Recorder::BeginChain(const Position& from, std::string gap) {
  next_ = {.number = next_.number,
           .chain = next_.number,
           .gap = std::move(gap),
           .began = file_time_,
           .from = from,
           .to = from,
           .since = file_time_,
           .latest = file_time_,
           .through = file_time_,
           .read_at = file_time_};
  if (last_ && !next_.gap.empty()) {
    options_.on_break(fmt::format("a gap after {}: {}", FormatInstant(last_->through), next_.gap));
  }
}

bool Recorder::OnBegin(const Transaction& transaction) {
  if (std::exchange(is_spilled_, false)) written_ = 0;
  open_ = transaction;
  if (open_.id && open_.id->numbering != options_.numbering) open_.id.reset();
  buffer_.Clear();
  open_bytes_ = 0;
  unsupported_.clear();
  const bool is_catching_up = !seen_.Covers(next_.to);
  keeps_ = !is_catching_up || (open_.id && !next_.to.Contains(*open_.id));
  if (!open_.id) return keeps_;
  // MariaDB's GTIDs start again on a new server, and a replica keeps a transaction's time.
  const bool is_too_new = options_.numbering == Numbering::kMariadbGtids &&
                          transaction.time > next_.latest + std::chrono::minutes(1);
  if (is_catching_up && (keeps_ ? next_.to.Contradicts(*open_.id) : is_too_new)) throw Diverged{};
  if (seen_.Contains(*open_.id) || seen_.Contradicts(*open_.id))
    OnUnsupported("a GTID that is out of order, which gtid_strict_mode prevents");
  return keeps_;
}

void Recorder::OnUnsupported(const std::string& what) {
  if (unsupported_.empty()) unsupported_ = what;
}

void Recorder::Keep(std::string_view bytes) {
  open_bytes_ += std::ssize(bytes);
  if (!is_spilled_ && bytes.size() <= buffer_.room()) return buffer_.Append(bytes);
  if (!is_spilled_) {
    if (next_.transactions > 0) Cut();
    is_spilled_ = true;
    Write(buffer_.view());
  }
  Write(bytes);
}

void Recorder::Commit() {
  if (open_.id) seen_.Add(*open_.id);
  if (keeps_) {
    if (!std::exchange(is_spilled_, false)) Write(buffer_.view());
    if (open_.id) next_.to.Add(*open_.id);
    ++next_.transactions;
    // On MariaDB a session can state any time, and one in the future must not move the archive's.
    if (open_.time < std::chrono::system_clock::now() + std::chrono::hours(1))
      next_.latest = std::max(next_.latest, open_.time);
    // Another may yet come with the same time.
    next_.through = std::max(next_.through, next_.latest - std::chrono::microseconds(1));
    next_.read_at = std::max(next_.read_at, next_.latest);
    options_.on_transaction(open_bytes_);
  }
  MoveCursor();
  if (keeps_ && !unsupported_.empty()) {
    next_.obstacle = {fmt::format("{}, in the transaction {}", unsupported_, open_.Display()),
                      next_.to};
    options_.on_break(next_.obstacle->what);
  }
  if (written_ >= kSegmentBytes) Cut();
}

// Each try at a segment has a name of its own, since some buckets allow no overwriting.
void Recorder::Write(std::string_view bytes) {
  is_writing_ = true;
  if (written_ == 0) {
    writer_.Open(fmt::format("{:012}-{:08x}.binlog", next_.number, std::random_device()()));
    writer_.Write(kMagic);
    writer_.Write(format_);
    written_ = std::ssize(kMagic) + std::ssize(format_);
    next_.start_offset = next_.end.offset;
  }
  writer_.Write(bytes);
  written_ += std::ssize(bytes);
  is_writing_ = false;
}

void Recorder::MoveCursor() {
  if (options_.numbering == Numbering::kFiles) {
    const TransactionId here = TransactionId::InFile(walker_.file(), walker_.offset());
    seen_.Add(here);
    next_.to.Add(here);
  }
  // Until this log has all that the archive has, the next reading must pass over some again.
  const bool is_level = options_.numbering == Numbering::kFiles ||
                        next_.end.server == options_.server || seen_.Covers(next_.to);
  next_.end = {is_level ? options_.server : "", walker_.file(), walker_.offset(), file_time_};
}

void Recorder::NoteTime(Instant now, bool is_complete) {
  next_.read_at = std::max(next_.read_at, now);
  if (is_complete) next_.through = std::max(next_.through, now);
}

bool Recorder::Cut(bool even_if_idle) {
  const bool has_moved = !last_ || last_->chain != next_.chain ||
                         last_->end.file != next_.end.file || last_->end.server != next_.end.server;
  if (next_.transactions == 0 && !has_moved && !even_if_idle) return false;
  is_writing_ = true;
  if (std::exchange(written_, 0) > 0) {
    next_.data = writer_.Finish("");
    folder_.Sync();
  }
  WriteWholeFile(folder_, DescriptionName(next_.number), DescriptionText(next_));
  folder_.Sync();
  is_writing_ = false;
  last_ = next_;
  BeginNext();
  return true;
}

Segment Recorder::Idle() const {
  Segment idle = last_.value();
  idle.through = next_.through;
  idle.read_at = next_.read_at;
  return idle;
}

}  // namespace headroom::binlog
