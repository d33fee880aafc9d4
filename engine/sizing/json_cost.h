#pragma once

#include <string_view>

#include "engine/base/units.h"

namespace headroom {

// Estimates the memory that a server takes to parse one JSON document into a tree. That follows the
// number of its values and keys, and can be sixty times its size. It does no I/O.
class JsonCost {
 public:
  // Adds the document's text, which may come in any number of pieces.
  void Add(std::string_view text);
  // Adds text from SQL, in which a document's quotes may be escaped.
  void AddLiterals(std::string_view sql);

  Bytes seen() const { return seen_; }
  // Returns the cost, assuming that `unseen` more bytes are like those seen so far.
  Bytes Total(Bytes unseen = 0) const;

 private:
  Bytes seen_ = 0;
  Bytes nodes_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace headroom
