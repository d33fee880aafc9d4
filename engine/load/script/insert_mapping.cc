#include "engine/load/script/insert_mapping.h"

#include <algorithm>

#include "engine/load/loader/loader.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

bool Names(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, std::bind_front(EqualsIgnoringCase, name));
}

// The catalog is slow to answer for each of thousands of tables.
Table Find(const ScriptEntry& entry, const Dialect& dialect, Connection& catalog) {
  if (entry.ownership == Ownership::kCreated && entry.in_any_order)
    return {.name = entry.load_name};
  std::optional<Table> table = FindTable(catalog, dialect, entry.load_name);
  if (table) return std::move(*table);
  throw Error(Reason::kSourceChanged, "{} was dropped while the job ran",
              entry.load_name.Display());
}

}  // namespace

InsertForm InsertForm::Of(const Script& script, ScriptEntry& entry, SourceShape shape) {
  return {&entry, std::move(shape), script.statement().insert, script.statement().columns,
          script.settings().InsertsHistory()};
}

bool InsertForm::Fits(const Script& script, const ScriptEntry& table) const {
  return entry == &table && insert == script.statement().insert &&
         listed == script.statement().columns;
}

// MariaDB's dumps hold the values of generated columns, which MySQL and TiDB refuse.
InsertMapping InsertMapping::For(const InsertForm& form, const ImportOptions& options,
                                 const Dialect& dialect, Connection& catalog,
                                 const std::optional<std::vector<ShownColumn>>& known) {
  InsertMapping mapping{form.insert, Find(*form.entry, dialect, catalog)};
  mapping.dropped = form.shape.dropped;
  Table shown_table;
  for (const ShownColumn& shown : known ? *known : ShowColumns(catalog, mapping.table.name)) {
    if (!shown.invisible) mapping.columns.push_back(shown.name);
    if (!shown.generated) shown_table.columns.push_back(DescribeShown(shown));
    if (shown.generated && !form.inserts_history) mapping.dropped.push_back(shown.name);
  }
  if (!form.shape.columns.empty()) mapping.columns = form.shape.columns;
  if (form.listed) mapping.columns = *form.listed;

  std::vector<std::string> sent;
  for (const std::string& name : mapping.columns) {
    const Column* column = shown_table.FindColumn(name);
    if (column != nullptr && column->auto_increment) mapping.id_at = mapping.is_dropped.size();
    mapping.has_json = mapping.has_json || (column != nullptr && column->kind == ValueKind::kJson);
    mapping.warns_on_empty.push_back(column != nullptr && column->warns_on_empty);
    mapping.is_dropped.push_back(Names(mapping.dropped, name));
    if (!mapping.is_dropped.back()) sent.push_back(name);
  }
  // The server gives every id of an INSERT that leaves their column out.
  if (mapping.id_at == SIZE_MAX &&
      std::ranges::any_of(shown_table.columns, &Column::auto_increment))
    mapping.id_at = mapping.columns.size();
  if (sent.size() == mapping.columns.size()) mapping.is_dropped.clear();
  if (std::ranges::count(mapping.warns_on_empty, true) == 0) mapping.warns_on_empty.clear();
  const bool lists = form.listed || !form.shape.columns.empty() || !mapping.is_dropped.empty();
  mapping.duplicates = HandleDuplicates(options, catalog, *form.entry, sent);
  mapping.head =
      fmt::format("{} INTO {} {}VALUES ",
                  mapping.duplicates.insert.empty() ? mapping.insert : mapping.duplicates.insert,
                  mapping.table.name.Quoted(), lists ? "(" + QuoteNames(sent) + ") " : "");
  return mapping;
}

LoadTarget InsertMapping::Decoded(const Table& described, const std::string& charset) const {
  std::map<std::string, std::string> charsets;
  std::vector<std::string> unsent;
  for (const std::string& name : columns) {
    const Column* column = described.FindColumn(name);
    if (Names(dropped, name)) unsent.push_back(name);
    if (!charset.starts_with("utf8") && charset != "binary") charsets[name] = charset;
    if (charset == "binary" && column != nullptr && !column->charset.empty())
      charsets[name] = column->charset;
  }
  LoadTarget target = LoadTarget::For(described, columns, charsets, unsent);
  target.insert = insert;
  target.duplicates = duplicates;
  return target;
}

}  // namespace headroom
