#include "engine/binlog/events/walker.h"

#include <bit>
#include <utility>

#include "engine/binlog/events/bytes.h"

namespace headroom::binlog {
namespace {

// A statement's kind shows within this many tokens. Only definitions are read to their ends.
constexpr size_t kTokensToKind = 4;

Instant InstantOf(uint64_t microseconds) {
  constexpr uint64_t kStampMask = (uint64_t{1} << 55U) - 1;
  return Instant(std::chrono::microseconds(microseconds & kStampMask));
}

// From 8.0 on it has the time of the commit, and with its top bit set also that at the origin.
Transaction ReadGtid(const Event& event, Transaction transaction) {
  constexpr size_t kClockBytes = 17;
  constexpr size_t kStampBytes = 7;
  ByteReader reader(event.body);
  reader.Take(1);
  transaction.id = {Numbering::kMysqlGtids, SourceOf(reader.Take(16))};
  transaction.id->number = reader.Fixed(8);
  if (reader.rest().size() < kClockBytes + kStampBytes) return transaction;
  reader.Take(kClockBytes);
  const uint64_t here = reader.Fixed(kStampBytes);
  const uint64_t original = here >> 55U != 0 ? reader.Fixed(kStampBytes) : 0;
  transaction.time = InstantOf(original != 0 ? original : here);
  return transaction;
}

// The low one bits of its first byte say how many more it has.
uint64_t TakeVariable(ByteReader& reader) {
  const auto more = static_cast<unsigned>(
      std::countr_one(static_cast<unsigned char>(ByteReader(reader).Fixed(1))));
  if (more < 8) return reader.Fixed(more + 1) >> (more + 1);
  reader.Take(1);
  return reader.Fixed(8);
}

// After three numbers come numbered fields.
Transaction ReadTaggedGtid(const Event& event, Transaction transaction) {
  enum Field : uint64_t { kUuid = 1, kNumber = 2, kTag = 3, kTimeHere = 6, kOriginalTime = 7 };
  ByteReader reader(event.body);
  for (int i = 0; i < 3; ++i) TakeVariable(reader);
  std::string uuid;
  std::string_view tag;
  uint64_t number = 0;
  for (uint64_t field = 0; !reader.empty() && (field = TakeVariable(reader)) <= kOriginalTime;) {
    const uint64_t value = TakeVariable(reader);
    if (field == kUuid) {
      uuid = std::string(1, static_cast<char>(value));
      while (uuid.size() < 16) uuid += static_cast<char>(TakeVariable(reader));
    }
    if (field == kNumber) number = value / 2;  // The low bit is its sign.
    if (field == kTag) tag = reader.Take(value);
    if (field >= kTimeHere && value != 0) transaction.time = InstantOf(value);
  }
  transaction.id = {Numbering::kMysqlGtids, SourceOf(uuid, tag), number};
  return transaction;
}

bool BeginsTransaction(Type type) {
  return type == Type::kGtid || type == Type::kAnonymousGtid || type == Type::kTaggedGtid ||
         type == Type::kMariadbGtid;
}

bool IsHeartbeat(Type type) { return type == Type::kHeartbeat || type == Type::kHeartbeatV2; }

// These only say what the file is, or where it stands.
bool IsAboutLog(const Event& event) {
  using enum Type;
  const Type type = event.type;
  return type == kFormat || type == kRotate || type == kStop || type == kPreviousGtids ||
         type == kGtidList || type == kCheckpoint || type == kStartEncryption || IsHeartbeat(type);
}

}  // namespace

std::string Transaction::Display() const {
  return fmt::format("{}at {}", id ? id->Text() + " " : "", FormatInstant(time));
}

void Walker::MoveTo(std::string file, uint64_t offset) {
  file_ = std::move(file);
  offset_ = offset;
  open_.reset();
}

Event Walker::Take(std::string_view bytes) {
  // A server changes a format description and a heartbeat as it sends them, so they are not
  // checked.
  Event event = ParseEvent(bytes, /*checksummed=*/false);
  if (event.type == Type::kFormat) {
    checksummed_ = AnnouncesChecksums(bytes);
    visitor_.OnFormat(bytes);
  } else if (!IsHeartbeat(event.type)) {
    event = ParseEvent(bytes, checksummed_);
  }
  took_part_ =
      !IsAboutLog(event) && (open_ || BeginsTransaction(event.type) || !event.IsIgnorable());
  // An offset has only 32 bits, and a file may be longer.
  if (event.end != 0 && !event.IsArtificial() && !IsHeartbeat(event.type))
    offset_ += static_cast<uint32_t>(event.end - offset_);
  if (!took_part_) return event;

  if (BeginsTransaction(event.type) || !open_) Begin(event);
  if (!BeginsTransaction(event.type)) {
    if (!reads_ && event.type == Type::kPayload) {
      has_ended_ = true;
    } else {
      decompressor_.Expand(event, [this](const Event& inner) { TakeInside(inner); });
    }
  }
  if (open_ && (has_ended_ || !open_->id)) visitor_.OnEnd(*std::exchange(open_, std::nullopt));
  return event;
}

void Walker::Begin(const Event& gtid) {
  Transaction transaction{.time = Instant(std::chrono::seconds(gtid.seconds))};
  awaits_commit_ = has_ended_ = false;
  tables_.clear();
  if (gtid.type == Type::kMariadbGtid) {
    ByteReader reader(gtid.body);
    const uint64_t number = reader.Fixed(8);
    transaction.id = {Numbering::kMariadbGtids, std::to_string(reader.Fixed(4)), number,
                      gtid.server_id};
    awaits_commit_ = (reader.Fixed(1) & 1U) == 0;
  } else if (gtid.type == Type::kTaggedGtid) {
    transaction = ReadTaggedGtid(gtid, transaction);
  } else if (BeginsTransaction(gtid.type)) {
    transaction = ReadGtid(gtid, transaction);
  }
  const bool is_anonymous = gtid.type == Type::kAnonymousGtid;
  if (transaction.id && (numbering_ == Numbering::kFiles || is_anonymous))
    transaction.id = TransactionId::InFile(file_, offset_);
  reads_ = visitor_.OnBegin(open_.emplace(std::move(transaction)));
  if (is_anonymous && numbering_ != Numbering::kFiles) Unsupported("a transaction without a GTID");
}

void Walker::TakeInside(const Event& event) {
  if (ChangeOf(event.type)) return TakeRows(event);
  switch (event.type) {
    case Type::kQuery:
      return TakeQuery(event);
    case Type::kTableMap:
      if (reads_) {
        TableMap table = ParseTableMap(event);
        tables_[table.id] = std::move(table);
      }
      return;
    case Type::kXaPrepare:
      Unsupported("an XA transaction");
      [[fallthrough]];
    case Type::kXid:
      has_ended_ = true;
      return;
    case Type::kIncident:
      has_ended_ = !awaits_commit_;
      return Unsupported("an incident, by which the server says that its log lacks changes");
    case Type::kAppendBlock:
    case Type::kDeleteFile:
    case Type::kBeginLoad:
    case Type::kExecuteLoad:
      return Unsupported("LOAD DATA in statement format, which binlog_format ROW avoids");
    case Type::kIntvar:
    case Type::kRand:
    case Type::kUserVar:
      return Unsupported("DML in statement format, which binlog_format ROW avoids");
    case Type::kRowsQuery:
    case Type::kAnnotateRows:
    case Type::kTransactionContext:
    case Type::kViewChange:
      return;
    default:
      if (event.IsIgnorable()) return;
      has_ended_ = has_ended_ || event.type == Type::kPayload;
      Unsupported(fmt::format("an event of the unknown type {}", static_cast<int>(event.type)));
  }
}

void Walker::TakeQuery(const Event& event) {
  const Query query = ParseQuery(event);
  if (query.sql == "BEGIN") {
    awaits_commit_ = true;
    return;
  }
  Tokens tokens = query.Tokenized(kTokensToKind);
  if (tokens[0].IsOneOf({"CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "SET"}))
    tokens = query.Tokenized();
  const Statement statement = Understand(tokens, query.database);
  awaits_commit_ = awaits_commit_ || statement.opens_transaction;
  has_ended_ = statement.closes_transaction || !awaits_commit_;
  if (statement.verb == Statement::Verb::kUnsupported) return Unsupported(statement.what);
  if (reads_ && !statement.names.empty() && !query.is_void)
    visitor_.OnStatement(query, tokens, statement);
}

void Walker::TakeRows(const Event& event) {
  if (!reads_) return;
  const Rows rows = ParseRows(event);
  const auto table = tables_.find(rows.table_id);
  if (table != tables_.end()) {
    visitor_.OnRows(table->second, event);
  } else if (!rows.images.empty()) {
    ThrowMalformed("rows have no table map");
  }
  if ((rows.flags & kEndsStatement) != 0) tables_.clear();
}

void Walker::Unsupported(const std::string& what) {
  if (reads_) visitor_.OnUnsupported(what);
}

}  // namespace headroom::binlog
