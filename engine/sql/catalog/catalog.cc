#include "engine/sql/catalog/catalog.h"

#include <algorithm>
#include <span>

#include "engine/sql/catalog/grants.h"
#include "engine/sql/catalog/shown_columns.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {
namespace {

// information_schema may compare names without regard to case, so rows are matched again here.
std::string TablesQuery(const std::string& condition, TableDetail detail = TableDetail::kSizes) {
  return fmt::format(
      "SELECT TABLE_SCHEMA, TABLE_NAME, ENGINE IN (SELECT ENGINE FROM information_schema.ENGINES "
      "WHERE TRANSACTIONS = 'YES'), UPPER(ENGINE) IN ('{}'), "
      "TABLE_TYPE = 'SYSTEM VERSIONED', TABLE_COMMENT = '{}', {} "
      "FROM information_schema.TABLES WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') AND "
      "{}",
      fmt::join(kProxyEngines, "', '"), kCheckpointComment,
      detail == TableDetail::kSizes ? "CREATE_OPTIONS LIKE '%partitioned%', TABLE_ROWS, DATA_LENGTH"
                                    : "0, 0, 0",
      condition);
}

Table TableOf(const Row& row) {
  return {.name = {std::string(row[0]), std::string(row[1])},
          .transactional = row.Integer(2) == 1,
          .borrows_rows = row.Integer(3) == 1,
          .keeps_history = row.Integer(4) == 1,
          .partitioned = row.Integer(6) == 1,
          .holds_checkpoints = row.Integer(5) == 1,
          .estimated_rows = row.Integer(7),
          .estimated_bytes = row.Integer(8)};
}

std::string IsInDatabase(const std::string& database) {
  return "TABLE_SCHEMA = " + QuoteString(database);
}

std::string IsTable(const TableName& name) {
  return IsInDatabase(name.database) + " AND TABLE_NAME = " + QuoteString(name.table);
}

void ReadColumns(Connection& connection, std::span<Table> tables, const std::string& condition,
                 const Traits& traits, bool shapes_only = false) {
  // No ORDER BY: sorting every column of a database would cost the server memory.
  std::vector<std::vector<uint16_t>> positions(tables.size());
  connection.Query(
      "SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, DATA_TYPE, CHARACTER_OCTET_LENGTH, "
      "CHARACTER_SET_NAME, ORDINAL_POSITION, IFNULL(LENGTH(GENERATION_EXPRESSION), 0), EXTRA, "
      "DATA_TYPE IN ('enum', 'set') AND COLUMN_TYPE REGEXP '[(,]''''[,)]', "
      "IF(DATA_TYPE IN ('enum', 'float') AND LENGTH(COLUMN_TYPE) < 16384, COLUMN_TYPE, ''), "
      "IF(DATA_TYPE IN ('enum', 'set'), LENGTH(COLUMN_TYPE), 0), "
      "INSTR(COLUMN_TYPE, '?') OR INSTR(COLUMN_DEFAULT, '?'), IS_NULLABLE "
      "FROM information_schema.COLUMNS WHERE " +
          condition,
      [&](const Row& row) {
        Table* table = FindListed(tables, row);
        if (table == nullptr) return;
        Column column = DescribeColumn(row[2], row[3], row.Integer(4), row[5]);
        TableShape& shape = table->shape;
        ++shape.columns;
        shape.record_bytes += static_cast<int32_t>(column.large ? 0 : row.Integer(4));
        shape.member_bytes += static_cast<int32_t>(row.Integer(11));
        shape.expression_bytes += static_cast<int32_t>(row.Integer(7));
        if (row.Integer(7) != 0) ++table->generated_columns;
        table->has_timestamp = table->has_timestamp || row[3] == "timestamp";
        if (!shapes_only && row.Integer(12) == 1 && ExceedsUtf8mb3(row[5]))
          table->doubtful_columns.push_back(column.name);
        if (shapes_only || row.Integer(7) != 0) return;
        if (column.kind == ValueKind::kFloat) table->NoteFloatLimit(column.name, row[10]);
        column.auto_increment = Contains(row[8], "auto_increment");
        column.warns_on_empty = column.enumeration ? row.Integer(9) == 0
                                                   : traits.holds_empty_geometry &&
                                                         row[13] == "NO" && IsGeometryType(row[3]);
        column.has_empty_element = !column.enumeration && row.Integer(9) == 1;
        if (column.enumeration && !traits.ranges_on_any_number)
          column.members = static_cast<uint16_t>(MembersOf(row[10]).size());
        std::vector<uint16_t>& seen = positions[table - tables.data()];
        const auto position = static_cast<uint16_t>(row.Integer(6));
        const auto place = std::ranges::upper_bound(seen, position);
        table->columns.insert(table->columns.begin() + (place - seen.begin()), std::move(column));
        seen.insert(place, position);
      });
  for (Table& table : tables) table.columns.shrink_to_fit();
}

// Collects one unique index at a time, and gives each table the best that can cut it into ranges:
// the primary key, or else the first that takes no NULL, or else the first.
class KeyChooser {
 public:
  explicit KeyChooser(const Traits& traits) : traits_(traits) {}

  void Add(Table& table, std::string_view index, std::string_view column_name, bool usable,
           bool nullable) {
    if (&table != table_ || index != index_) {
      Close();
      table_ = &table;
      index_ = index;
    }
    const Column* column = table.FindColumn(column_name);
    usable_ = usable_ && usable && column != nullptr && HasRanges(*column, nullable);
    key_.emplace_back(column, nullable);
  }

  void Close() {
    if (key_.size() == 1 && key_[0].first != nullptr) {
      table_->columns[key_[0].first - table_->columns.data()].unique = true;
    }
    if (!key_.empty() && usable_ && IsBetter()) {
      table_->key_index = index_;
      table_->key.clear();
      for (const auto& [column, nullable] : key_)
        table_->key.emplace_back(*column).nullable = nullable;
    }
    key_.clear();
    usable_ = true;
  }

 private:
  // The rows with a NULL in their key take one statement, however many they are.
  bool HasRanges(const Column& column, bool nullable) const {
    if (nullable && !traits_.streams_rows) return false;
    return column.orderable || column.members > 0 ||
           ((column.IsNumbered() || column.IsReal()) && traits_.ranges_on_any_number);
  }

  bool IsBetter() const {
    const bool nullable = std::ranges::any_of(key_, [](const auto& part) { return part.second; });
    return table_->key.empty() || index_ == "PRIMARY" || (table_->KeyIsNullable() && !nullable);
  }

  const Traits& traits_;
  Table* table_ = nullptr;
  std::string index_;
  // The flag says whether the column is nullable.
  std::vector<std::pair<const Column*, bool>> key_;
  bool usable_ = true;
};

void ReadKeys(Connection& connection, std::span<Table> tables, const std::string& condition,
              const Traits& traits) {
  KeyChooser chooser(traits);
  connection.Query(
      fmt::format("SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_NAME, COLUMN_NAME, SUB_PART IS NULL AND "
                  "COLLATION = 'A' AND INDEX_TYPE = 'BTREE' AND {}, NULLABLE, NON_UNIQUE FROM "
                  "information_schema.STATISTICS WHERE {} ORDER BY "
                  "CAST(TABLE_NAME AS BINARY), INDEX_NAME, SEQ_IN_INDEX",
                  traits.index_is_usable, condition),
      [&](const Row& row) {
        Table* table = FindListed(tables, row);
        if (table == nullptr) return;
        ++table->shape.index_parts;
        if (row.Integer(6) == 0)
          chooser.Add(*table, row[2], row[3], row.Integer(4) == 1, !row[5].empty());
      });
  chooser.Close();
}

std::string IsAmong(std::span<const Table> tables) {
  std::vector<std::string> names(tables.size());
  std::ranges::transform(tables, names.begin(),
                         [](const Table& table) { return QuoteString(table.name.table); });
  return fmt::format("{} AND TABLE_NAME IN ({})", IsInDatabase(tables.front().name.database),
                     fmt::join(names, ","));
}

// Calls `read` for groups of one database's tables, with a condition that selects them or more.
void ForEachGroup(std::span<Table> tables, const Traits& traits,
                  const std::function<void(std::span<Table>, const std::string&)>& read) {
  constexpr size_t kMostNamed = 500;
  while (!tables.empty()) {
    const std::string& database = tables.front().name.database;
    const auto most =
        traits.caches_named_tables ? tables.first(std::min(tables.size(), kMostNamed)) : tables;
    const std::span group(most.begin(), std::ranges::find_if(most, [&](const Table& table) {
                            return table.name.database != database;
                          }));
    std::string condition = traits.caches_named_tables ? IsAmong(group) : IsInDatabase(database);
    read(group, group.size() == 1 ? IsTable(group.front().name) : std::move(condition));
    tables = tables.subspan(group.size());
  }
}

// Returns the names of the database's tables, views and sequences.
std::vector<TableName> ListNames(Connection& connection, const std::string& database) {
  std::vector<TableName> names;
  connection.Query("SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE " +
                       IsInDatabase(database),
                   [&](const Row& row) {
                     names.push_back({std::string(row[0]), std::string(row[1])});
                   });
  std::ranges::sort(names);
  return names;
}

// Each row of `query` is a database, a table, and an amount to add to that part of its shape.
void AddToShapes(Connection& connection, std::span<Table> tables, const std::string& query,
                 int32_t TableShape::*part) {
  constexpr unsigned kUnknownTable = 1109;  // Older servers list no CHECKs, and enforce none.
  try {
    connection.Query(query, [&](const Row& row) {
      if (Table* table = FindListed(tables, row))
        table->shape.*part += static_cast<int32_t>(row.Integer(2));
    });
  } catch (const SqlError& error) {
    if (error.code() != kUnknownTable) throw;
  }
}

// A view or a sequence of that name prints another statement.
std::optional<Table> ShowTable(Connection& connection, const TableName& name) {
  try {
    const std::string create = ShowCreateTable(connection, name);
    if (create.starts_with("CREATE TABLE ") || create.starts_with(kCreateTemporary)) {
      return Table{.name = name};
    }
  } catch (const SqlError& error) {
    if (error.code() != kSqlNoSuchTable && error.code() != kSqlUnknownDatabase) throw;
  }
  return std::nullopt;
}

}  // namespace

Table* FindListed(std::span<Table> tables, const Row& row) {
  const auto found = std::ranges::lower_bound(
      tables, row[1], {}, [](const Table& table) -> std::string_view { return table.name.table; });
  const bool hit =
      found != tables.end() && found->name.table == row[1] && found->name.database == row[0];
  return hit ? &*found : nullptr;
}

std::vector<std::string> ListDatabases(Connection& connection) {
  std::vector<std::string> databases;
  connection.Query("SHOW DATABASES", [&](const Row& row) { databases.emplace_back(row[0]); });
  std::ranges::sort(databases);
  return databases;
}

std::vector<Table> ListTablesIn(Connection& connection, const std::string& database,
                                TableDetail detail) {
  std::vector<Table> tables;
  connection.Query(TablesQuery(IsInDatabase(database), detail), [&](const Row& row) {
    if (row[0] == database) tables.push_back(TableOf(row));
  });
  std::ranges::sort(tables, {}, &Table::name);
  return tables;
}

Catalog ListTables(Connection& connection, const Dialect& dialect, const TableFilter& filter,
                   TableDetail detail) {
  Catalog catalog;
  const std::vector<std::string> visible = ListDatabases(connection);
  std::vector<TableName> listed;
  for (const std::string& database : visible) {
    // Such a name is that of a folder which is no database, as lost+found is.
    if (!filter.MayMatch(database) || database.starts_with("#mysql50#")) continue;
    const size_t before = catalog.tables.size() + catalog.objects.size();
    // Names are cheap to list, where finding the views takes every definition. They come first,
    // because in a stale transaction TiDB fails a first query of its catalog that has a join.
    const std::vector<TableName> names = ListNames(connection, database);
    std::vector<Table> tables = ListTablesIn(connection, database, detail);
    for (Object& object : std::ranges::equal(names, tables, {}, {}, &Table::name)
                              ? ListStoredPrograms(connection, dialect, database)
                              : ListObjects(connection, dialect, database)) {
      if (!IsStoredProgram(object.kind)) listed.push_back(object.name);
      if (IsSelected(object, filter)) catalog.objects.push_back(std::move(object));
    }
    bool holds_checkpoints = false;
    for (Table& table : tables) {
      holds_checkpoints = holds_checkpoints || table.holds_checkpoints;
      if (table.IsHeadrooms()) continue;
      listed.push_back(table.name);
      if (!filter.Matches(table.name)) continue;
      if (table.borrows_rows) {
        catalog.proxy_tables.push_back(table.name);
      } else {
        catalog.tables.push_back(std::move(table));
      }
    }
    if (catalog.tables.size() + catalog.objects.size() > before ||
        (filter.MatchesWhole(database) && !holds_checkpoints)) {
      catalog.databases.push_back(database);
    }
  }
  const std::optional<std::string> miss = filter.FindMiss(visible, listed);
  if ((catalog.tables.empty() && catalog.objects.empty()) || miss) {
    throw Error(Reason::kNoTablesMatched,
                "{} matches no table; check it, and the account's grants. The account sees the "
                "databases {}",
                miss.value_or(filter.description()), ListSome(visible, 10));
  }
  for (std::string& policy : dialect.ListPolicies(connection, catalog.databases)) {
    catalog.objects.push_back({ObjectKind::kPolicy, {"", std::move(policy)}});
  }
  std::ranges::stable_sort(catalog.objects, {}, &Object::kind);
  return catalog;
}

void DescribeTables(Connection& connection, const Dialect& dialect, std::span<Table> tables) {
  const Traits& traits = dialect.traits();
  ForEachGroup(tables, traits, [&](std::span<Table> group, const std::string& condition) {
    ReadColumns(connection, group, condition, traits);
    ReadKeys(connection, group, condition, traits);
    dialect.ChooseKeys(connection, group, condition);
  });
  // MariaDB's catalog passes over a table while DDL has it.
  for (const Table& table : tables) {
    if (table.shape.columns == 0)
      throw Error(Reason::kSourceChanged, "{} was altered while the job ran", table.name.Display());
  }
}

void ShapeTables(Connection& connection, const Dialect& dialect, std::span<Table> tables) {
  const Traits& traits = dialect.traits();
  const Grants grants(connection);
  ForEachGroup(tables, traits, [&](std::span<Table> group, const std::string& condition) {
    const std::string& database = group.front().name.database;
    if (group.front().shape.columns == 0) {
      ReadColumns(connection, group, condition, traits, /*shapes_only=*/true);
      ReadKeys(connection, group, condition, traits);
    }
    AddToShapes(connection, group,
                "SELECT EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE, LENGTH(ACTION_STATEMENT) FROM "
                "information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = " +
                    QuoteString(database),
                &TableShape::trigger_bytes);
    AddToShapes(connection, group,
                fmt::format(fmt::runtime(traits.checks_query), QuoteString(database)),
                &TableShape::expression_bytes);
    const bool hides_triggers = !grants.Has("TRIGGER", database);
    for (Table& table : group) {
      table.shape.hides_triggers = hides_triggers;
      if (!table.partitioned) continue;
      table.shape.partitions = static_cast<int32_t>(connection.Integer(
          "SELECT COUNT(*) FROM information_schema.PARTITIONS WHERE " + IsTable(table.name)));
    }
  });
}

std::optional<Table> FindTable(Connection& connection, const Dialect& dialect,
                               const TableName& name) {
  if (!dialect.traits().indexed_catalog) return ShowTable(connection, name);
  std::optional<Table> table;
  connection.Query(TablesQuery(IsTable(name)), [&](const Row& row) {
    // A server with lower_case_table_names answers with another spelling.
    if (!table || (row[0] == name.database && row[1] == name.table)) table = TableOf(row);
  });
  return table;
}

bool MayExist(Connection& connection, const TableName& name) {
  try {
    connection.Execute(fmt::format("SELECT 1 FROM {} LIMIT 0", name.Quoted()));
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    return error.code() != kSqlNoSuchTable && error.code() != kSqlUnknownDatabase;
  }
  return true;
}

Table DescribeColumns(Connection& connection, const Dialect& dialect, const TableName& name) {
  Table table{.name = name};
  if (dialect.traits().indexed_catalog)
    ReadColumns(connection, {&table, 1}, IsTable(name), dialect.traits());
  // It may be gone, or the server may spell its name otherwise.
  return table.columns.empty() ? DescribeTable(connection, dialect, name) : table;
}

Table DescribeTable(Connection& connection, const Dialect& dialect, const TableName& name) {
  std::optional<Table> table = FindTable(connection, dialect, name);
  if (!table)
    throw Error(Reason::kSourceChanged, "{} was dropped while the job ran", name.Display());
  if (dialect.traits().indexed_catalog) {
    DescribeTables(connection, dialect, {&*table, 1});
  } else {
    for (const ShownColumn& shown : ShowColumns(connection, name)) {
      if (shown.generated) ++table->generated_columns;
      if (!shown.generated) AddShown(*table, shown);
    }
  }
  return std::move(*table);
}

std::string ShowCreateTable(Connection& connection, const TableName& name) {
  return connection.Definition("SHOW CREATE TABLE " + name.Quoted()).at(1);
}

}  // namespace headroom
