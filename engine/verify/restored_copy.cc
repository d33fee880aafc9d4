#include "engine/verify/restored_copy.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/base/row_values.h"
#include "engine/load/plan/definitions/object_statement.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/exact_literals.h"
#include "engine/sql/syntax/constraints.h"
#include "engine/verify/definition_diff.h"
#include "engine/verify/row_comparison.h"

namespace headroom {
namespace {

class DefinitionComparison {
 public:
  DefinitionComparison(Attempt& attempt, ServerLink& link, DumpLoader& loader,
                       const Renamer& renamer)
      : attempt_(attempt),
        link_(link),
        loader_(loader),
        renamer_(renamer),
        same_version_(loader.manifest().server_version == link.server().version()) {
    for (const Omission& omission : attempt.tracker().omissions())
      omitted_.emplace(omission.kind, omission.name);
  }

  std::vector<std::string> Run() && {
    const TableFilter filter(attempt_.request().tables);
    for (const DumpedTable& table : loader_.manifest().tables) {
      if (filter.Matches(table.name) && !omitted_.contains({kOmittedTable, table.name.Display()}))
        Compare(table);
    }
    for (const DumpedObject& dumped : loader_.manifest().objects) {
      if (IsSelected(dumped.object, filter) && dumped.object.kind != ObjectKind::kPolicy)
        Compare(dumped);
    }
    return std::move(differences_);
  }

 private:
  void Report(const std::string& name, const std::string& difference) {
    attempt_.tracker().AddResult({name, kDiffers, difference});
    differences_.push_back(fmt::format("{}: {}", name, difference));
  }

  // A foreign key that leads out of the dump was left out of the copy.
  void Compare(const DumpedTable& table) {
    Tokens dumped = Tokenize(loader_.ReadTableDefinition(table).create);
    FindForeignKeys(dumped, table.name.database,
                    [&](const ForeignKey& key) { return renamer_.LeavesOutside(key.parent); });
    Connection& connection = loader_.connection();
    Table copy = DescribeColumns(connection, link_.dialect(), renamer_.Table(table.name));
    if (!copy.doubtful_columns.empty() && link_.traits().prints_utf8mb3)
      ReadExactLiterals(connection, link_.traits(), copy);
    const std::string restored =
        WithExactLiterals(link_.dialect().RepairDefinition(ShowCreateTable(connection, copy.name)),
                          copy.exact_literals);
    const auto differences = DiffTable(Tokenize(Join(dumped)), Tokenize(restored), same_version_);
    if (!differences.empty()) Report(table.name.Display(), ListSome(differences));
  }

  void Compare(const DumpedObject& dumped) {
    const Object copy = renamer_.Destination(dumped.object);
    for (const Object& object : {dumped.object, copy}) {
      const Omission omission = object.Omitted("");
      if (omitted_.contains({omission.kind, omission.name})) return;
    }
    const auto restored = ReadDefinition(loader_.connection(), link_.dialect(), copy);
    if (!restored || restored->is_invalid)
      return Report(dumped.object.Display(), "it cannot be read");
    if (!same_version_) return;
    const auto setting = dumped.settings.find("sql_mode");
    const std::string mode = setting == dumped.settings.end() ? "" : setting->second;
    const auto wanted =
        ObjectStatement::For(Tokenize(loader_.ReadCreateStatement(dumped.schema), mode),
                             dumped.object, copy, renamer_, attempt_.request().import);
    if (!HaveSameBody(copy.kind, Tokenize(wanted.Sql(), mode), Tokenize(restored->create, mode)))
      Report(dumped.object.Display(), "it has another body");
  }

  Attempt& attempt_;
  ServerLink& link_;
  DumpLoader& loader_;
  const Renamer& renamer_;
  bool same_version_;
  std::set<std::pair<std::string, std::string>> omitted_;
  std::vector<std::string> differences_;
};

// Returns why the check does not hold, or "". The server's words may quote a row.
std::string FailureOf(Connection& connection, const Check& check) {
  try {
    return connection.Integer(check.sql) == 1 ? "" : "is not true";
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed && error.reason() != Reason::kAccessDenied) throw;
    return fmt::format("fails with error {}: {}", error.code(),
                       RowValue(ShowRowValues(error.what())));
  }
}

}  // namespace

void CompareDefinitions(Attempt& attempt, ServerLink& link, DumpLoader& loader,
                        const Renamer& renamer) {
  const std::vector<std::string> differences =
      DefinitionComparison(attempt, link, loader, renamer).Run();
  if (!differences.empty())
    throw Error(Reason::kDefinitionsDiffer, "the restored copy is not defined as the dump says: {}",
                ListSome(differences));
}

// As a subquery it can write no file, and sends no row value.
Check CheckOnCopy(const std::string& query, const Renamer& renamer, const std::string& database) {
  const auto refuse = [&](const std::string& why) {
    return Error(Reason::kInvalidSpec, "the check \"{}\" {}", Abbreviate(query, 200), why);
  };
  constexpr ptrdiff_t kHead = 4;
  Tokens view = Tokenize("CREATE VIEW checked AS " + query);
  if (view[view.size() - 2].Is(";")) view.erase(view.end() - 2);
  int depth = 0;
  const auto breaks_out = [&](const Token& token) {
    depth += token.Is("(") ? 1 : token.Is(")") ? -1 : 0;
    return depth < 0 || token.Is(";");
  };
  if (!view[kHead].IsOneOf({"SELECT", "WITH", "("}) || std::ranges::any_of(view, breaks_out) ||
      depth != 0)
    throw refuse("is not one SELECT; write one such as SELECT COUNT(*) > 0 FROM shop.orders");
  const Object source{ObjectKind::kView, {database, "checked"}};
  const std::set<TableName> outside =
      renamer.RewriteObject(view, source, renamer.Destination(source));
  if (!outside.empty())
    throw refuse(
        fmt::format("names the database {}, which the dump does not hold; a check may read only "
                    "the restored copy",
                    outside.begin()->database));
  return {query, fmt::format("SELECT ({}\n) IS TRUE", Join({view.begin() + kHead, view.end()}))};
}

void RunChecks(ServerLink& link, Session& session, const std::vector<Check>& checks,
               const std::string& database) {
  if (checks.empty()) return;
  Connection& connection = session.connection();
  connection.Execute("USE " + QuoteName(database));
  // A stored function could write, also outside the copy.
  if (link.traits().stored_programs) connection.Execute("SET SESSION TRANSACTION READ ONLY");
  std::vector<std::string> failures;
  for (const Check& check : checks) {
    const auto ticket = session.Admit(link.planner().NarrowCost());
    const std::string failure = FailureOf(connection, check);
    if (!failure.empty())
      failures.push_back(fmt::format("\"{}\" {}", Abbreviate(check.written, 200), failure));
  }
  if (!failures.empty())
    throw Error(Reason::kCheckFailed, "the dump restores, but fails {} of {}: {}", failures.size(),
                Count(std::ssize(checks), "check"), ListSome(failures));
}

}  // namespace headroom
