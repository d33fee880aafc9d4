#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/clock.h"
#include "engine/binlog/events/compression.h"
#include "engine/binlog/events/position.h"
#include "engine/binlog/events/query.h"
#include "engine/binlog/events/rows.h"
#include "engine/binlog/events/statement.h"

namespace headroom::binlog {

struct Transaction {
  // An incident or an unknown event may stand between transactions, and counts as one with no ID.
  std::optional<TransactionId> id;
  // When it was committed at its origin. MariaDB and MySQL 5.7 give the second in which the
  // committing statement began.
  Instant time;

  // Returns a phrase such as "0-1-23 at 2026-01-31T08:00:00Z".
  std::string Display() const;
};

// Receives a log's transactions, with their events decompressed. What it is given lasts for the
// call.
class Visitor {
 public:
  virtual ~Visitor() = default;
  // A format description holds for all that follows it.
  virtual void OnFormat(std::string_view /*bytes*/) {}
  // Returns whether to read the transaction. If not, only its end is reported.
  virtual bool OnBegin(const Transaction& /*transaction*/) { return true; }
  virtual void OnRows(const TableMap& /*table*/, const Event& /*rows*/) {}
  // It is called for a statement that defines something.
  virtual void OnStatement(const Query& /*query*/, const Tokens& /*tokens*/,
                           const Statement& /*statement*/) {}
  // It is called for what no restore can apply. `what` is a noun phrase.
  virtual void OnUnsupported(const std::string& /*what*/) {}
  virtual void OnEnd(const Transaction& /*transaction*/) {}
};

// Finds the transactions in a stream of events. It does no I/O, and throws kDumpDamaged.
class Walker {
 public:
  Walker(Numbering numbering, Bytes largest_event, Visitor& visitor)
      : numbering_(numbering), decompressor_(largest_event), visitor_(visitor) {}

  // Says where the next event is. A transaction that is open is forgotten, as after a crash.
  void MoveTo(std::string file, uint64_t offset);

  // Takes one whole event, and returns it.
  Event Take(std::string_view bytes);

  // Returns whether the last event was part of a transaction, and whether that goes on.
  bool took_part() const { return took_part_; }
  bool is_open() const { return open_.has_value(); }
  const std::string& file() const { return file_; }
  uint64_t offset() const { return offset_; }  // It is where the last event ended.

 private:
  void Begin(const Event& gtid);
  void TakeInside(const Event& event);
  void TakeQuery(const Event& event);
  void TakeRows(const Event& event);
  void Unsupported(const std::string& what);

  Numbering numbering_;
  Decompressor decompressor_;
  Visitor& visitor_;
  bool checksummed_ = false;
  std::string file_;
  uint64_t offset_ = 0;
  bool took_part_ = false;

  std::optional<Transaction> open_;
  bool reads_ = false;
  bool awaits_commit_ = false;  // Otherwise the first statement ends the transaction.
  bool has_ended_ = false;
  std::map<uint64_t, TableMap> tables_;
};

}  // namespace headroom::binlog
