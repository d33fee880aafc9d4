#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/enum_names.h"
#include "engine/binlog/events/event.h"

namespace headroom::binlog {

// How a server tells its transactions apart. kFiles is for a MySQL without GTIDs.
enum class Numbering { kMysqlGtids, kMariadbGtids, kFiles };
constexpr auto EnumNames(Numbering /*tag*/) { return Spellings("MySQL", "MariaDB", "Files"); }

struct TransactionId {
  // Reads what Text() returns.
  static std::optional<TransactionId> Parse(Numbering numbering, std::string_view text);
  // Returns the ID of what ends at that offset. Throws kUnsupportedServer for an odd file name.
  static TransactionId InFile(std::string_view file, uint64_t end);

  Numbering numbering = Numbering::kMysqlGtids;
  std::string source;  // It is a UUID and perhaps a tag, a domain, or the files' common name.
  uint64_t number = 0;
  uint64_t server_id = 0;  // Only MariaDB's have one.

  // Returns such as "3e11fa47-71ca-11e1-9e33-c80aa9429562:23", "0-1-23" or "binlog.000002:4096".
  std::string Text() const;
  bool operator==(const TransactionId&) const = default;
};

// The set of transactions that a database has had at some moment. Only MySQL's GTIDs can leave
// holes; with the other numberings, a transaction implies all lower ones of its source.
class Position {
 public:
  explicit Position(Numbering numbering = Numbering::kMysqlGtids) : numbering_(numbering) {}

  // Reads what Text() returns, which is also how the server prints its GTIDs.
  static std::optional<Position> Parse(Numbering numbering, std::string_view text);
  // Reads the event that lists what came before its file.
  static Position Listed(const Event& event);

  Numbering numbering() const { return numbering_; }
  void Add(const TransactionId& id);
  bool Contains(const TransactionId& id) const;
  bool Covers(const Position& other) const;
  // Returns whether another transaction has the ID's number, as after a failover that lost it.
  bool Contradicts(const TransactionId& id) const;
  // Returns the part that is of one source.
  Position Of(const std::string& source) const;
  std::string Text() const;

 private:
  struct Ranges {
    std::map<uint64_t, uint64_t> lasts;  // It is keyed by each range's first number.
    uint64_t server_id = 0;              // That of the last number.
  };

  void AddRange(const std::string& source, uint64_t first, uint64_t last);
  // Returns whether it has all from the number `first` up to `last`.
  bool Has(uint64_t first, const TransactionId& last) const;

  Numbering numbering_;
  std::map<std::string, Ranges> sources_;
};

// Returns 16 bytes as a server prints a UUID, with the tag after it if there is one.
std::string SourceOf(std::string_view uuid, std::string_view tag = "");

}  // namespace headroom::binlog
