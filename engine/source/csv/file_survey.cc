#include "engine/source/csv/file_survey.h"

#include <algorithm>
#include <memory>

#include "engine/source/csv/decoder.h"
#include "engine/source/csv/header.h"
#include "engine/source/csv/rows.h"

namespace headroom::csv {
namespace {

// The memory for the header, what is tried as one, and the columns' descriptions.
constexpr Bytes kHeaderCost = 4 * kMiB;

Layout ReadLayout(Surveyor& surveyor, const std::string& file, const CsvOptions& options,
                  const std::vector<TargetColumn>& table) {
  const Reservation reservation(surveyor.budget(), kHeaderCost, "a CSV file's header");
  Decoder text(surveyor.Open(file), file, options.encoding);
  Buffer head(surveyor.budget(), kHeadBytes + Decoder::kLeastRoom, "a CSV file's first lines");
  for (size_t added = 1; added > 0 && head.size() < kHeadBytes; head.Grow(added))
    added = text.Read(head.spare());
  return FindLayout(head.view().substr(0, kHeadBytes), file, options, table);
}

RowOpener OpenerFor(const std::shared_ptr<const Reading>& reading, Findings* findings) {
  return [reading, findings](Source& input, const std::string& file, Buffer& scratch) {
    return OpenRows(reading, input, file, scratch, findings);
  };
}

}  // namespace

SurveyedFile SurveyFile(Surveyor& surveyor, const StoredFile& file, const CsvOptions& options,
                        const std::vector<TargetColumn>& table) {
  const auto reading =
      std::make_shared<Reading>(Reading{options, ReadLayout(surveyor, file.name, options, table)});
  const Layout& layout = reading->layout;
  Findings findings;
  DataFile data{file};
  surveyor.Count(data, OpenerFor(reading, &findings));
  reading->conventions = Settle(findings, layout.columns, layout.quoted_header, file.name);
  if (reading->conventions != Conventions{}) {
    const std::string checksum = std::exchange(data, {file}).stored.checksum;
    surveyor.Count(data, OpenerFor(reading, &findings));
    if (data.stored.checksum != checksum)
      throw Error(Reason::kSourceChanged, "{} changed while it was read", file.name);
  }

  std::vector<std::string> notes = layout.notes;
  std::ranges::move(Explain(findings, reading->conventions, layout.columns),
                    std::back_inserter(notes));
  if (data.rows == 0) notes.push_back(fmt::format("{} has a header and no rows.", file.name));
  return {data, OpenerFor(reading, nullptr), findings.zoned ? "+00:00" : "", notes};
}

}  // namespace headroom::csv
