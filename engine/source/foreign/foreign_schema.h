#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/source/surveyor.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// What one of mydumper's or MySQL Shell's schema files creates.
struct SchemaFile {
  std::optional<DumpedDatabase> database;
  std::string table;
  Tokens create_table;
};

// Reads schema files as SQL files, and adds their objects to a manifest.
class ForeignSchemas {
 public:
  // mydumper ends a statement with a semicolon and a line end, and puts a space between the two
  // inside one.
  enum class Style { kClient, kLineEnds };

  ForeignSchemas(Surveyor& surveyor, Manifest& manifest, Style style, Bytes memory)
      : surveyor_(surveyor), manifest_(manifest), style_(style), memory_(memory) {}

  // Reads the file and sets its checksum. Unqualified names in it belong to `database`.
  SchemaFile Read(StoredFile& file, const std::string& database);
  // Does what Read() does, and throws kDumpDamaged unless the file creates a table.
  SchemaFile ReadTable(StoredFile& file, const std::string& database);

  // Puts the objects in the order of their creation.
  void Finish();

 private:
  Surveyor& surveyor_;
  Manifest& manifest_;
  Style style_;
  Bytes memory_;
  Bytes held_ = 0;
};

// Throws kDumpDamaged if the table's files hold fewer rows than the tool counted.
void RequireRows(const DumpedTable& table, int64_t counted, std::string_view where);

}  // namespace headroom
