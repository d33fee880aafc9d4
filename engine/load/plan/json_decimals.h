#pragma once

// MySQL keeps a DECIMAL in a JSON document as such, but reads every number with a point in a
// document's text as a double, and not always as the nearest one. So a restore has to put the
// decimals and those doubles back. This code does no I/O.

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/units.h"

namespace headroom {

// The most text that the decimals of one row may add to its statement.
inline constexpr Bytes kMostDecimalBytes = 128 * kKiB;

// Returns false only if JsonDecimals would find nothing in the text. It is much faster.
bool MayHoldDecimals(std::string_view json);

// Finds the numbers in a document, as MySQL prints it, that MySQL would not read back.
class JsonDecimals {
 public:
  // Adds the document's text, which may come in any number of pieces.
  void Add(std::string_view text);
  void End() { EndNumber(); }

  // Returns whether a double would have another value than some number, and not only fewer zeros.
  bool needs_digits() const { return !digits_.empty(); }
  // Returns the arguments with which JSON_SET puts the numbers back, each after a comma, and takes
  // their size off `room`. Doubles, and then zeros at the end, come back only if they fit. `room`
  // becomes negative if the rest does not.
  std::string Arguments(Bytes& room) const;

 private:
  struct Level {
    bool is_object = false;
    bool awaits_key = false;
    int64_t index = 0;
    std::string key;  // It is as printed, without its quotes.
  };

  void AddInString(char c);
  void EndNumber();
  void AddArgument(std::string& arguments, const std::string& literal) const;

  std::vector<Level> path_;
  bool in_string_ = false;
  bool escaped_ = false;
  std::string number_;
  // Each stops growing once it has passed kMostDecimalBytes.
  std::string digits_;
  std::string doubles_;
  std::string zeros_;
};

}  // namespace headroom
