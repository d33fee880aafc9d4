#include "engine/verify/verify_job.h"

#include "engine/import/column_fit.h"
#include "engine/import/import_survey.h"
#include "engine/sql/catalog.h"
#include "engine/verify/row_comparison.h"

namespace headroom {
namespace {

class VerifyJob final : public Job {
 public:
  explicit VerifyJob(JobContext& context)
      : context_(context),
        input_(OpenInput(context.request().location, context.stop())),
        dump_(OpenDump(context, input_)) {
    dump_.Restrict(Content::kData);
  }

  void Survey() override {
    const JobRequest& request = context_.request();
    selection_ = SelectTables(dump_, run_, request, Renamer(request.import.rename));
    SizeForDump(context_, dump_.manifest());
  }

  void Prepare() override { context_.AdoptPlan(); }

  void RunUnits() override {
    Tracker& tracker = context_.tracker();
    ImportCrew crew(context_, *input_.folder, dump_.manifest());
    std::vector<const TableImport*> tables;
    int64_t rows = 0;
    for (TableImport& table : selection_.tables) {
      const DumpedTable& source = table.checkpoint.source();
      if (!source.schema.name.empty()) {
        const FittedDefinition definition = crew.Worker(0).ReadTableDefinition(source);
        if (!Fits(definition, table.checkpoint.destination())) continue;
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
    std::ranges::move(CompareRows(context_, crew, tables, std::bind_front(&Tracker::Add, &tracker)),
                      std::back_inserter(differences_));
  }

  Summary Finish() override {
    const Progress done = context_.tracker().progress();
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
    Connection& connection = context_.control();
    if (!FindTable(connection, context_.dialect(), name)) return true;  // The comparison says so.
    const auto misfits = FindMisfits(
        definition.create, connection.FirstRow("SHOW CREATE TABLE " + name.Quoted()).at(1));
    if (misfits.empty()) return true;
    const std::string difference = "cannot hold the dump's values: " + ListSome(misfits);
    context_.tracker().AddResult({name.Display(), kDiffers, difference});
    differences_.push_back(fmt::format("{} {}", name.Display(), difference));
    return false;
  }

  JobContext& context_;
  Input input_;
  CompleteDump dump_;
  ImportRun run_;  // None: no checkpoint is read or written.
  ImportSelection selection_;
  std::vector<std::string> differences_;
};

}  // namespace

std::unique_ptr<Job> MakeVerifyJob(JobContext& context) {
  return std::make_unique<VerifyJob>(context);
}

}  // namespace headroom
