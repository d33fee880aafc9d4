#include "engine/binlog/events/rows.h"

#include <algorithm>
#include <array>
#include <vector>

#include "engine/binlog/events/bytes.h"

namespace headroom::binlog {
namespace {

constexpr uint64_t kMostTableColumns = 4096;

// The codes of the column types that a table map has.
enum ColumnType : uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kTime = 11,
  kDatetime = 12,
  kYear = 13,
  kVarchar = 15,
  kBit = 16,
  kTimestamp2 = 17,
  kDatetime2 = 18,
  kTime2 = 19,
  kCompressedBlob = 140,
  kCompressedVarchar = 141,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kString = 254,
  kGeometry = 255,
};

// A value has that many bytes, or begins with its length in that many.
struct Width {
  uint64_t bytes = 0;
  bool is_prefix = false;
};

Width PrefixFor(uint64_t longest) { return {longest > 255 ? 2U : 1U, true}; }

// Nine digits take four bytes.
uint64_t DigitBytes(uint64_t digits) {
  constexpr std::array<uint64_t, 9> kForRest = {0, 1, 1, 2, 2, 3, 3, 4, 4};
  return digits / 9 * 4 + kForRest.at(digits % 9);
}

Width WidthOf(uint8_t type, ByteReader& metadata) {
  const auto fraction = [&] { return (metadata.Fixed(1) + 1) / 2; };
  switch (type) {
    case kTiny:
    case kYear:
      return {1};
    case kShort:
      return {2};
    case kInt24:
    case kDate:
    case kTime:
      return {3};
    case kLong:
    case kTimestamp:
      return {4};
    case kLongLong:
    case kDatetime:
      return {8};
    case kFloat:
    case kDouble:
      return {metadata.Fixed(1)};
    case kTime2:
      return {3 + fraction()};
    case kTimestamp2:
      return {4 + fraction()};
    case kDatetime2:
      return {5 + fraction()};
    case kVarchar:
    case kCompressedVarchar:
      return PrefixFor(metadata.Fixed(2));
    case kBit: {
      const uint64_t odd_bits = metadata.Fixed(1);
      return {metadata.Fixed(1) + (odd_bits > 0 ? 1 : 0)};
    }
    case kDecimal: {
      const uint64_t precision = metadata.Fixed(1);
      const uint64_t scale = std::min(precision, metadata.Fixed(1));
      return {DigitBytes(precision - scale) + DigitBytes(scale)};
    }
    case kString: {
      // The real type hides the two high bits of a CHAR's length, inverted.
      const uint64_t real = metadata.Fixed(1);
      const uint64_t length = metadata.Fixed(1);
      if (real == kEnum || real == kSet) return {length};
      return PrefixFor(length | (~real & 0x30U) << 4U);
    }
    case kBlob:
    case kCompressedBlob:
    case kGeometry:
    case kJson:
    case kVector:
      return {metadata.Fixed(1), true};
    default:
      ThrowMalformed(fmt::format("a column has the unknown type {}", type));
  }
}

bool HasBit(std::string_view bitmap, size_t bit) {
  return (static_cast<unsigned char>(bitmap[bit / 8]) >> (bit % 8) & 1U) != 0;
}

// Returns the widths of the columns that the bitmap has.
std::vector<Width> Present(const std::vector<Width>& widths, std::string_view bitmap) {
  std::vector<Width> present;
  for (size_t column = 0; column < widths.size(); ++column) {
    if (HasBit(bitmap, column)) present.push_back(widths[column]);
  }
  return present;
}

void SkipImage(const std::vector<Width>& widths, ByteReader& images) {
  const std::string_view nulls = images.Take((widths.size() + 7) / 8);
  for (size_t column = 0; column < widths.size(); ++column) {
    const auto [bytes, is_prefix] = widths[column];
    if (!HasBit(nulls, column)) images.Take(is_prefix ? images.Fixed(bytes) : bytes);
  }
}

}  // namespace

std::string TableMap::Body() const {
  std::string body;
  PutFixed(body, id, kTableIdBytes);
  PutFixed(body, flags, 2);
  for (const std::string& part : {name.database, name.table}) {
    PutFixed(body, part.size(), 1);
    body.append(part).push_back('\0');
  }
  return body + columns;
}

TableMap ParseTableMap(const Event& event) {
  ByteReader reader(event.body);
  TableMap map;
  map.id = reader.Fixed(kTableIdBytes);
  map.flags = static_cast<uint16_t>(reader.Fixed(2));
  for (std::string* part : {&map.name.database, &map.name.table}) {
    *part = reader.Take(reader.Fixed(1));
    reader.Take(1);
  }
  map.columns = reader.rest();
  return map;
}

std::optional<Change> ChangeOf(Type type) {
  switch (type) {
    case Type::kWriteRowsV1:
    case Type::kWriteRows:
      return Change::kInsert;
    case Type::kUpdateRowsV1:
    case Type::kUpdateRows:
    case Type::kPartialUpdateRows:
      return Change::kUpdate;
    case Type::kDeleteRowsV1:
    case Type::kDeleteRows:
      return Change::kDelete;
    default:
      return std::nullopt;
  }
}

Rows ParseRows(const Event& event) {
  ByteReader reader(event.body);
  Rows rows;
  rows.table_id = reader.Fixed(kTableIdBytes);
  rows.flags = static_cast<uint16_t>(reader.Fixed(2));
  if (event.type >= Type::kWriteRows)
    reader.Take(reader.Fixed(2) - 2);  // Its length counts itself.
  rows.columns = reader.Packed();
  if (rows.columns > kMostTableColumns) ThrowMalformed("it has too many columns");
  rows.first_columns = reader.Take((rows.columns + 7) / 8);
  if (ChangeOf(event.type) == Change::kUpdate)
    rows.second_columns = reader.Take((rows.columns + 7) / 8);
  rows.images = reader.rest();
  return rows;
}

int64_t CountRows(const Event& event, const TableMap& table) {
  const Rows rows = ParseRows(event);
  ByteReader columns(table.columns);
  const std::string_view types = columns.Take(columns.Packed());
  if (types.size() != rows.columns) ThrowMalformed("it does not suit its table map");
  ByteReader metadata(columns.Take(columns.Packed()));
  std::vector<Width> widths;
  for (const char type : types) widths.push_back(WidthOf(type, metadata));
  const bool updates = ChangeOf(event.type) == Change::kUpdate;
  const std::vector<Width> first = Present(widths, rows.first_columns);
  const std::vector<Width> second = updates ? Present(widths, rows.second_columns) : first;
  // A row of nothing but defaults has an empty image.
  if (first.empty() && second.empty()) return 1;

  int64_t count = 0;
  for (ByteReader images(rows.images); !images.empty(); ++count) {
    SkipImage(first, images);
    // A bit for each JSON column says whether its value is a difference, which has a length too.
    if (event.type == Type::kPartialUpdateRows && (images.Packed() & 1U) != 0)
      images.Take((std::ranges::count(types, static_cast<char>(kJson)) + 7) / 8);
    if (updates) SkipImage(second, images);
  }
  return count;
}

}  // namespace headroom::binlog
