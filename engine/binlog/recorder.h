#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "engine/binlog/events/walker.h"
#include "engine/binlog/server_log.h"
#include "engine/memory/buffer.h"

namespace headroom::binlog {

// The log holds other transactions under numbers that the archive has.
struct Diverged {};

// Writes the events of one reading of a server's log into segments. A segment ends between two
// transactions, and holds one file's events.
class Recorder final : private Visitor {
 public:
  struct Options {
    std::string server;
    Numbering numbering = Numbering::kMysqlGtids;
    Bytes largest_event = 0;
    std::span<const age::Recipient> recipients;
    // It is told of each gap and of each thing that a restore cannot pass, in a phrase.
    std::function<void(const std::string&)> on_break;
    std::function<void(Bytes)> on_transaction;
  };

  // `last` is the archive's last segment, and is kept up to date.
  Recorder(Storage& folder, Budget& budget, Options options, std::optional<Segment>& last,
           Start start);

  // Throws Diverged.
  void Take(std::string_view bytes);

  const Position& position() const { return next_.to; }

  // Returns whether the segment can end here. It never can once the folder has failed a write.
  bool CanCut() const { return has_head_ && !is_spilled_ && !is_writing_; }

  // Records the server's time, and whether nothing that was committed up to then is missing.
  void NoteTime(Instant now, bool is_complete);

  // Stores the whole transactions that it has. Returns false if there is nothing new but the time,
  // unless it is to store even that.
  bool Cut(bool even_if_idle = false);

  // Returns the last segment's description with the times of now.
  Segment Idle() const;

 private:
  void OnFormat(std::string_view bytes) override;
  bool OnBegin(const Transaction& transaction) override;
  void OnUnsupported(const std::string& what) override;
  void OnEnd(const Transaction& /*transaction*/) override { has_ended_ = true; }

  void BeginNext();
  void TakeRotation(const Event& event);
  void TakeHead(const Position& before);
  void BeginChain(const Position& from, std::string gap);
  void Keep(std::string_view bytes);
  void Commit();
  void Write(std::string_view bytes);
  void MoveCursor();

  Storage& folder_;
  Options options_;
  std::optional<Segment>& last_;
  Start start_;
  Walker walker_;
  PackedWriter writer_;
  Segment next_;
  Bytes written_ = 0;        // It is 0 while no file is open.
  bool is_writing_ = false;  // It stays set if a write throws.
  std::string format_;
  Instant file_time_;
  bool has_head_;  // It knows what came before this part of the log.
  Position seen_;  // What this server's log has up to here, which may be less than the archive.

  // The open transaction waits in the buffer, so that its loss spoils no other. One that is too
  // large for that is spilled into a segment of its own.
  Transaction open_;
  Buffer buffer_;
  Bytes open_bytes_ = 0;
  bool keeps_ = false;
  bool is_spilled_ = false;
  bool has_ended_ = false;
  std::string unsupported_;
};

}  // namespace headroom::binlog
