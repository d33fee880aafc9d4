#include "engine/extract/omissions/omissions.h"

namespace headroom {

void Omissions::Add(Omit omit, Omission omission, std::string_view cure) {
  if (options_->Omits(omit)) return accepted_.push_back(std::move(omission));
  omission.why += fmt::format("; {}{}accept that with omit (--omit) {}", cure,
                              cure.empty() ? "" : ", or ", NameOf(omit));
  unaccepted_.push_back(std::move(omission));
}

}  // namespace headroom
