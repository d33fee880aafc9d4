#include "engine/run/verify_job.h"

#include "engine/load/plan/column_fit.h"
#include "engine/load/target/import_survey.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/verify/row_comparison.h"

namespace headroom {
namespace {

class VerifyJob final : public Job {
 public:
  VerifyJob(Attempt& attempt, ServerLink& link)
      : attempt_(attempt),
        link_(link),
        input_(OpenInput(attempt.location(), attempt.stop())),
        dump_(OpenDump(attempt, link, input_)) {
    dump_.Restrict(Content::kData);
  }

  void Survey() override {
    const JobRequest& request = attempt_.request();
    selection_ = SelectTables(dump_, run_, request, Renamer(request.import.rename));
    SizeForDump(link_, dump_.manifest());
  }

  void Prepare() override { link_.AdoptPlan(); }

  void RunUnits() override {
    Tracker& tracker = attempt_.tracker();
    LoaderPool loaders(attempt_, link_, *input_.folder, dump_.manifest());
    std::vector<const TableImport*> tables;
    int64_t rows = 0;
    for (TableImport& table : selection_.tables) {
      const DumpedTable& source = table.source;
      if (!source.schema.name.empty()) {
        const FittedDefinition definition = loaders.LoaderAt(0).ReadTableDefinition(source);
        if (!Fits(definition, table.destination.name)) continue;
        table.dropped_columns = definition.dropped_columns;
      }
      if (!table.dropped_columns.empty()) {
        tracker.Note(fmt::format("Not compared, because the server cannot hold them: {} of {}.",
                                 ListSome(table.dropped_columns), source.name.Display()));
      }
      tables.push_back(&table);
      rows += source.Rows();
    }
    tracker.SetTotals(std::ssize(selection_.tables), 2 * rows);
    tracker.SetStage("Verifying");
    std::ranges::move(
        CompareRows(attempt_, link_, loaders, tables, std::bind_front(&Tracker::Add, &tracker)),
        std::back_inserter(differences_));
  }

  Summary Finish() override {
    const Progress done = attempt_.tracker().progress();
    if (!differences_.empty()) {
      throw Error(Reason::kRowsDiffer, "the server differs from the dump in {} of {}: {}",
                  differences_.size(), Count(done.tables_total, "table"), ListSome(differences_));
    }
    return {fmt::format("The server matches the dump in {} with {}",
                        Count(done.tables_total, "table"), Count(done.rows, "row"))};
  }

 private:
  // Values are compared as the table's types, so one that rounds would hide what it did.
  bool Fits(const FittedDefinition& definition, const TableName& name) {
    Connection& connection = link_.control();
    if (!FindTable(connection, link_.dialect(), name)) return true;  // The comparison says so.
    const auto misfits = FindMisfits(definition.create, ShowCreateTable(connection, name));
    if (misfits.empty()) return true;
    const std::string difference = "cannot hold the dump's values: " + ListSome(misfits);
    attempt_.tracker().AddResult({name.Display(), kDiffers, difference});
    differences_.push_back(fmt::format("{} {}", name.Display(), difference));
    return false;
  }

  Attempt& attempt_;
  ServerLink& link_;
  Input input_;
  CompleteDump dump_;
  ImportRun run_;  // It is empty, since no checkpoint is read or written.
  ImportSelection selection_;
  std::vector<std::string> differences_;
};

}  // namespace

std::unique_ptr<Job> MakeVerifyJob(Attempt& attempt, ServerLink& link) {
  return std::make_unique<VerifyJob>(attempt, link);
}

}  // namespace headroom
