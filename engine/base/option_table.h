#pragma once

// Each option of a kind of job has one row here. The row makes its field, its flag, its help, its
// schema in the CRD and its part in the run's hash. An options struct with a member that has no row
// does not compile. After a change, run operator/schema/expand.

#include <limits>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "engine/base/options.h"

namespace headroom {

// Says whether a resource's field may change once the resource exists.
enum class Mutability { kImmutable, kMutable };

// Says whether two requests that differ in an option are two runs. One never resumes the other.
enum class Hashing {
  kHashed,  // They are two runs. The default value adds nothing, so stored runs keep their hashes.
  kPinned,  // They are two runs, and format version 1 fixes the hash. No new option has this.
  kNotHashed,  // It changes no row and no file, so an attempt may go on with another value.
};

// Bounds a number's value or a text's length.
struct Bounds {
  int least = 0;
  int most = std::numeric_limits<int>::max();
};

// The kinds of input that an import reads, as the bits of a set.
enum InputKinds : unsigned { kFolderInput = 1, kSqlFileInput = 2, kCsvFileInput = 4 };

template <typename Options, typename Value>
struct Option {
  // `flags` are the flag's spellings with commas between them, and may end in a space and the name
  // of its value.
  constexpr Option(Value Options::*its_member, std::string_view its_field,
                   std::string_view its_flags, Mutability its_mutability, Hashing its_hashing,
                   std::string_view its_help, Bounds its_bounds = {})
      : member(its_member),
        field(its_field),
        flags(its_flags),
        mutability(its_mutability),
        hashing(its_hashing),
        help(its_help),
        bounds(its_bounds) {}

  // Returns the row of an option that an import refuses for any other input.
  constexpr Option OnlyFor(unsigned its_inputs) const {
    Option narrowed = *this;
    narrowed.inputs = its_inputs;
    return narrowed;
  }

  Value Options::*member;
  std::string_view field;
  std::string_view flags;
  Mutability mutability;
  Hashing hashing;
  std::string_view help;
  Bounds bounds;
  unsigned inputs = kFolderInput | kSqlFileInput | kCsvFileInput;
};

constexpr auto OptionTable(std::type_identity<EncryptOptions> /*tag*/) {
  return std::tuple{Option(&EncryptOptions::recipients, "recipients", "--recipient AGE_PUBLIC_KEY",
                           Mutability::kImmutable, Hashing::kHashed,
                           "An age public key to encrypt the files to. Any one of the matching "
                           "private keys opens the dump.")};
}

constexpr auto OptionTable(std::type_identity<MaskOptions> /*tag*/) {
  return std::tuple{Option(&MaskOptions::rules, "rules", "", Mutability::kImmutable,
                           Hashing::kHashed,
                           "What becomes of each column. The last match wins, and a column with no "
                           "rule fails the dump before it writes.")};
}

// The order of the hashed rows is part of the hash.
constexpr auto OptionTable(std::type_identity<DumpOptions> /*tag*/) {
  using enum Mutability;
  using enum Hashing;
  using Dump = DumpOptions;
  return std::tuple{
      Option(&Dump::format, "format", "--format,--filetype", kImmutable, kPinned,
             "Format of the data files. Default sql."),
      Option(&Dump::compression, "compression", "--compression,--compress,-c", kImmutable, kPinned,
             "Compression of the data files. Default zstd."),
      Option(&Dump::consistency, "consistency", "--consistency", kImmutable, kPinned,
             "How all threads come to see one snapshot. The default, auto, picks what suits the "
             "server and the account."),
      Option(&Dump::snapshot, "snapshot", "--snapshot WHEN", kImmutable, kPinned,
             "On TiDB, the moment to read at, as a quoted TSO or a time in UTC such as "
             "\"2026-01-31 08:00:00\". By default the start of the dump.",
             {0, 24}),
      Option(&Dump::content, "content", "--content", kImmutable, kHashed,
             "Definitions and rows, definitions alone, or rows alone. Default All."),
      Option(&Dump::users, "users", "--users", kImmutable, kHashed,
             "Also dump every account, with its grants and its password's hash."),
      Option(&Dump::where, "where", "--where CONDITION", kImmutable, kHashed,
             "Conditions on rows. A row is dumped if it meets that of every rule which matches its "
             "table."),
      Option(&Dump::max_block_time, "maxBlockTime", "--max-block-time DURATION", kMutable,
             kNotHashed,
             "How long DDL that waits for the dump may stall a table before the dump gives way and "
             "starts again, and how long it may hold writes to read tables without transactions. "
             "Default 10s."),
      Option(&Dump::omit, "omit", "--omit WHAT,...", kImmutable, kHashed,
             "What the dump may lack on purpose. If it lacks anything else, it ends as Partial."),
      Option(&Dump::encrypt, "encrypt", "", kImmutable, kHashed,
             "Encrypts the rows and definitions, in the age format."),
      Option(&Dump::mask, "mask", "--mask FILE", kImmutable, kHashed,
             "Rules that replace personal values before any byte is stored. The dump is then no "
             "backup."),
      Option(
          &Dump::drop_orphans, "dropOrphans", "--drop-orphans", kImmutable, kHashed,
          "Also leave out each row whose parent is left out by a condition, through all levels."),
      Option(&Dump::references, "references", "--reference CHILD=PARENT", kImmutable, kHashed,
             "Foreign keys that the schema does not declare, for dropOrphans and mask, such as "
             "shop.orders(customer)=shop.customers(id). The parent none cuts a declared one."),
  };
}

// These options can change only if the field that holds them can.
constexpr auto OptionTable(std::type_identity<CsvOptions> /*tag*/) {
  using enum Mutability;
  using enum Hashing;
  using Csv = CsvOptions;
  return std::tuple{
      Option(&Csv::table, "table", "--table DB.TABLE", kImmutable, kPinned,
             "The table that takes the rows, as database.table.", {3, 300}),
      Option(&Csv::separator, "separator", "--separator", kImmutable, kPinned,
             "One character, or tab. By default as the header shows.", {1, 3}),
      Option(&Csv::encoding, "encoding", "--encoding", kImmutable, kPinned,
             "As iconv names it, such as WINDOWS-1252. Default UTF-8.", {1, 40}),
      Option(&Csv::backslash_escapes, "backslashEscapes", "--backslash-escapes", kImmutable,
             kPinned, "Read backslashes as LOAD DATA does."),
      Option(&Csv::no_quotes, "noQuotes", "--no-quotes", kImmutable, kPinned,
             "Quotes are plain text, as in many TSV files."),
      Option(&Csv::trim_spaces, "trimSpaces", "--trim-spaces", kImmutable, kPinned,
             "Remove the spaces around text without quotes."),
      Option(&Csv::header_line, "headerLine", "--header-line", kImmutable, kPinned,
             "The line of the header. By default the first that names the table's columns.",
             {1, kLastHeaderLine}),
      Option(&Csv::columns, "columns", "--columns NAME,...", kImmutable, kPinned,
             "The columns of a file that has no header."),
      Option(&Csv::date_order, "dateOrder", "--date-order", kImmutable, kPinned,
             "For dates such as 01/02/2024."),
      Option(&Csv::decimal_mark, "decimalMark", "--decimal-mark", kImmutable, kPinned,
             "For numbers such as 1,234."),
      Option(&Csv::null_text, "nullText", "--null-text", kImmutable, kPinned,
             "A cell that stands for NULL, such as \"NULL\" or NA.", {0, 64}),
      Option(&Csv::empty_cells, "emptyCells", "--empty-cells", kImmutable, kPinned,
             "What an empty cell is in a text column that allows NULL."),
      Option(&Csv::max_rejects, "maxRejects", "--max-rejects N", kImmutable, kNotHashed,
             "How many bad rows may be set aside, in a table of the checkpoint schema. Default 0.",
             {0, kMostRejects}),
  };
}

constexpr auto OptionTable(std::type_identity<PointInTime> /*tag*/) {
  using enum Mutability;
  using enum Hashing;
  return std::tuple{
      Option(&PointInTime::until, "until", "--until TIME", kImmutable, kHashed,
             "The last moment to restore, such as 2026-01-31T08:00:00Z, or latest for all that is "
             "archived. Without logs, it takes the newest dump up to then.",
             {1, 64}),
      Option(&PointInTime::before, "before", "--before GTID", kImmutable, kHashed,
             "The first transaction to leave out, as headroom changes lists it.", {1, 600}),
  };
}

constexpr auto OptionTable(std::type_identity<ImportOptions> /*tag*/) {
  using enum Mutability;
  using enum Hashing;
  using Import = ImportOptions;
  constexpr unsigned kDumps = kFolderInput | kSqlFileInput;
  return std::tuple{
      Option(&Import::rename, "rename", "--rename OLD=NEW", kImmutable, kPinned,
             "Other names to load databases or tables under.")
          .OnlyFor(kDumps),
      Option(&Import::if_exists, "ifExists", "--if-exists", kImmutable, kNotHashed,
             "What to do about a table that exists already. Default Fail."),
      Option(&Import::analyze, "analyze", "--analyze", kImmutable, kNotHashed,
             "Whether the import ends with fresh statistics, and fails without them. Default "
             "Required."),
      Option(&Import::definers, "definers", "--definers", kImmutable, kNotHashed,
             "Whether views, routines, triggers and events keep their definers, or become the "
             "importing account's. Default Keep.")
          .OnlyFor(kDumps),
      Option(&Import::enable_events, "enableEvents", "--enable-events", kImmutable, kNotHashed,
             "Leave events enabled. By default they are created disabled.")
          .OnlyFor(kDumps),
      Option(&Import::skip_unsupported, "skipUnsupported", "--skip-unsupported", kImmutable,
             kNotHashed,
             "Go on without what the server cannot hold, such as a trigger or a spatial column on "
             "TiDB. By default the import lists those and changes nothing.")
          .OnlyFor(kDumps),
      Option(&Import::content, "content", "--content", kImmutable, kPinned,
             "Definitions and rows, definitions alone, or rows alone. Default All."),
      Option(&Import::users, "users", "--users", kImmutable, kNotHashed,
             "Also create the dump's accounts, with their grants. An account that exists is never "
             "changed.")
          .OnlyFor(kFolderInput),
      Option(&Import::verify, "verify", "--verify", kMutable, kNotHashed,
             "What to compare with the dump once the rows are loaded: nothing, each table's row "
             "count, or every value. Default Counts."),
      Option(&Import::checkpoint_schema, "checkpointSchema", "--checkpoint-schema NAME", kImmutable,
             kNotHashed, "The database that holds the import's checkpoints. Default _headroom.",
             {1, 64}),
      Option(
          &Import::dry_run, "dryRun", "--dry-run", kImmutable, kNotHashed,
          "Make every check, list what would be dropped, created and loaded, and change nothing."),
      Option(&Import::default_database, "defaultDatabase", "-D,--default-database NAME", kImmutable,
             kPinned, "The database of an SQL file that has no USE.", {1, 64})
          .OnlyFor(kSqlFileInput),
      Option(&Import::csv, "csv", "", kImmutable, kHashed,
             "Reads one CSV or TSV file into a table that exists."),
      Option(&Import::keep_old, "keepOld", "--keep-old", kImmutable, kNotHashed,
             "With ifExists Swap, keep the old tables under other names.")
          .OnlyFor(kDumps),
      Option(&Import::drop_extras, "dropExtras", "--drop-extras", kMutable, kNotHashed,
             "Let Replace and Swap drop what only the target has, such as a trigger. By default "
             "the import lists those and changes nothing.")
          .OnlyFor(kDumps),
      Option(
          &Import::if_duplicate, "ifDuplicate", "--if-duplicate", kMutable, kHashed,
          "With ifExists Append, what to do with a row whose key is there already. Default Fail."),
      Option(&Import::run_triggers, "runTriggers", "--run-triggers", kMutable, kNotHashed,
             "Load rows into a table that is there even though its triggers run for each, and may "
             "change it."),
      Option(&Import::outside_references, "outsideReferences", "--outside-references", kMutable,
             kNotHashed,
             "What a renamed copy does with a trigger, routine, event or foreign key that reaches "
             "outside it. Default Refuse.")
          .OnlyFor(kDumps),
      Option(&Import::seed_replica, "seedReplica", "--seed-replica", kImmutable, kHashed,
             "Load a whole dump into a new server with no binary log, and give it the dump's GTID "
             "state.")
          .OnlyFor(kFolderInput),
      Option(&Import::collations, "collations", "--collation OLD=NEW", kImmutable, kHashed,
             "Collations to use in place of the dump's.")
          .OnlyFor(kDumps),
      Option(&Import::source_time_zone, "sourceTimeZone", "--source-time-zone ZONE", kImmutable,
             kHashed,
             "The zone of the TIMESTAMP values of an input that does not say, such as +02:00. By "
             "default the server's.",
             {1, 64}),
      Option(&Import::point_in_time, "pointInTime", "", kImmutable, kHashed,
             "Restores a moment after the dump, from an archive of the binary log.")
          .OnlyFor(kFolderInput),
      Option(&Import::masked, "masked", "--masked", kImmutable, kNotHashed,
             "Take only a masked dump. Without this, latest takes none.")
          .OnlyFor(kFolderInput),
  };
}

// An archive goes on from its last segment whatever its options, so it has no hash.
constexpr auto OptionTable(std::type_identity<ArchiveOptions> /*tag*/) {
  using enum Mutability;
  using enum Hashing;
  using Archive = ArchiveOptions;
  return std::tuple{
      Option(&Archive::follow, "follow", "--follow", kMutable, kNotHashed,
             "Go on copying what is committed, without end. A resource does so by default."),
      Option(&Archive::flush_interval, "flushInterval", "--flush-interval DURATION", kMutable,
             kNotHashed, "How long a commit may wait before its segment is stored. Default 30s."),
      Option(&Archive::prune, "prune", "--prune", kMutable, kNotHashed,
             "Remove the segments that are older than the oldest of the dumps."),
      Option(&Archive::encrypt, "encrypt", "", kMutable, kNotHashed,
             "Encrypts the segments, in the age format."),
  };
}

// A restore test starts anew in each attempt, so it has no hash.
constexpr auto OptionTable(std::type_identity<RestoreTestOptions> /*tag*/) {
  using enum Mutability;
  using enum Hashing;
  using Test = RestoreTestOptions;
  return std::tuple{
      Option(&Test::checks, "checks", "--check QUERY", kImmutable, kNotHashed,
             "A query to run on the restored copy, with the dump's own names. It must return one "
             "value that is true, as SELECT COUNT(*) > 0 FROM shop.orders does."),
      Option(&Test::skip_unsupported, "skipUnsupported", "--skip-unsupported", kImmutable,
             kNotHashed,
             "Test without what this server cannot hold. Such a test does not prove the dump."),
      Option(&Test::collations, "collations", "--collation OLD=NEW", kImmutable, kNotHashed,
             "Collations to use in place of the dump's."),
  };
}

// An analyze stores no progress, so it has no hash.
constexpr auto OptionTable(std::type_identity<AnalyzeOptions> /*tag*/) {
  using enum Mutability;
  using enum Hashing;
  using Analyze = AnalyzeOptions;
  return std::tuple{
      Option(&Analyze::stale_only, "staleOnly", "--stale-only", kImmutable, kNotHashed,
             "Analyze only tables whose statistics are stale, the worst first."),
      Option(&Analyze::histograms, "histograms", "--histograms", kImmutable, kNotHashed,
             "Also build histograms of the columns."),
      Option(
          &Analyze::max_duration, "maxDuration", "--max-duration DURATION", kMutable, kNotHashed,
          "How long an attempt may go on analyzing, such as 90s or 1h30m. By default without end."),
      Option(&Analyze::window, "window", "--window HH:MM-HH:MM", kMutable, kNotHashed,
             "The hours of each day in which work may start. One that ends before it starts spans "
             "midnight."),
  };
}

template <typename Options>
concept HasOptionTable = requires {
  OptionTable(std::type_identity<Options>());
};

template <typename Enum>
concept NamedEnum = requires(Enum value) {
  EnumNames(value);
};

namespace internal {

template <typename Member, typename Other>
constexpr bool IsSameMember(Member member, Other other) {
  if constexpr (std::is_same_v<Member, Other>) return member == other;
  return false;
}

// Returns whether each member has one row. The struct takes one more initializer than there are
// rows only if it has a member that has none.
template <typename Options, typename... Values>
constexpr bool HasExactly(const Option<Options, Values>&... rows) {
  const auto count_rows = [&](auto member) {
    return (int{IsSameMember(member, rows.member)} + ...);
  };
  constexpr bool kTakesAll = requires { Options{std::declval<Values>()...}; };
  constexpr bool kTakesMore = requires { Options{std::declval<Values>()..., {}}; };
  return kTakesAll && !kTakesMore && ((count_rows(rows.member) == 1) && ...);
}

}  // namespace internal

// Calls `visit` with each row of the table of `Options`, in order.
template <HasOptionTable Options, typename Visit>
void ForEachOption(const Visit& visit) {
  constexpr auto kRows = OptionTable(std::type_identity<Options>());
  static_assert(
      std::apply([](const auto&... rows) { return internal::HasExactly(rows...); }, kRows),
      "each member needs one row, in the members' order");
  std::apply([&](const auto&... row) { (visit(row), ...); }, kRows);
}

}  // namespace headroom
