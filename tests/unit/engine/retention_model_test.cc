// Months of nightly runs, good and bad, go through retention. The model keeps its own account of
// what each dump really holds, which the policy learns only as a prune would.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "engine/series/prune_policy.h"

namespace headroom {
namespace {

using State = SeriesMember::State;

constexpr std::time_t kDay = 86400;

class Model {
 public:
  explicit Model(unsigned seed) : random_(seed) {
    if (OneIn(4)) {
      options_.max_age = std::chrono::days(1 + random_() % 20);
      if (OneIn(2)) return;
    }
    options_.keep_last = 1 + random_() % 7;
  }

  void PassNight() {
    now_ += OneIn(40) ? 45 * kDay : kDay;
    if (OneIn(8)) tables_.insert(++last_table_);
    if (OneIn(10) && tables_.size() > 1)
      Drop(*std::next(tables_.begin(), random_() % tables_.size()));
    if (OneIn(15)) is_partial_ = !is_partial_;
    Dump();
    Prune();
  }

  void Check() const {
    for (const auto& [table, name] : newest_copy_) {
      const auto dropped = dropped_.find(table);
      if (dropped != dropped_.end() &&
          now_ - dropped->second > std::chrono::seconds(kVanishedGrace).count())
        continue;
      EXPECT_TRUE(Has(name)) << "the newest whole copy of the table " << table << " was in "
                             << name;
    }
    EXPECT_TRUE(last_proven_.empty() || Has(last_proven_)) << last_proven_;
    const auto whole = std::ranges::count_if(
        members_, [&](const SeriesMember& member) { return IsWhole(member); });
    EXPECT_GE(whole, std::min(whole_dumps_, options_.keep_last.value_or(1)));
  }

  // After good nights and nothing else, only what the limits keep is left.
  void CheckThatItShrinks() {
    is_partial_ = false;
    for (int night = 0; night < 60; ++night) {
      now_ += kDay;
      Add(State::kComplete).is_proven = true;
      Prune();
    }
    const auto days = options_.max_age ? options_.max_age->count() / kDay + 1 : 0;
    EXPECT_EQ(std::ssize(members_), std::max<int64_t>(days, options_.keep_last.value_or(1)));
  }

 private:
  bool OneIn(unsigned chances) { return random_() % chances == 0; }
  bool Has(const std::string& name) const {
    return std::ranges::count(members_, name, &SeriesMember::name) > 0;
  }
  bool IsWhole(const SeriesMember& member) const {
    return member.state == State::kComplete && !member.is_partial && !rotten_.contains(member.name);
  }

  void Drop(size_t table) {
    tables_.erase(table);
    dropped_[table] = now_;
  }

  SeriesMember& Add(State state) {
    SeriesMember member{std::to_string(now_ / kDay),     state, "", now_, now_,
                        {tables_.begin(), tables_.end()}};
    member.is_partial = is_partial_;
    if (is_partial_ && OneIn(2)) member.parts.pop_back();
    return *members_.insert(members_.begin(), member);
  }

  void Dump() {
    SeriesMember& member = Add(OneIn(6)    ? State::kIncomplete
                               : OneIn(12) ? State::kDamaged
                                           : State::kComplete);
    if (OneIn(6)) rotten_.insert(member.name);
    if (!IsWhole(member)) return;
    ++whole_dumps_;
    for (const size_t table : member.parts) newest_copy_[table] = member.name;
    member.is_proven = OneIn(9);
    if (member.is_proven) last_proven_ = member.name;
  }

  void Prune() {
    std::vector<PruneDecision> decisions;
    for (bool found_rot = true; found_rot;) {
      found_rot = false;
      decisions = DecidePrune(members_, options_, now_);
      for (const PruneDecision& decision : decisions) {
        for (const size_t place : decision.relies_on) {
          if (!rotten_.contains(members_[place].name)) continue;
          members_[place].state = State::kDamaged;
          found_rot = true;
        }
      }
    }
    for (size_t place = members_.size(); place-- > 0;) {
      if (decisions[place].outlived) members_[place].outlived = decisions[place].outlived;
      if (decisions[place].remove) members_.erase(members_.begin() + static_cast<ptrdiff_t>(place));
    }
  }

  std::mt19937 random_;
  PruneOptions options_;
  std::time_t now_ = 20'000 * kDay;
  std::set<size_t> tables_ = {1, 2, 3};
  size_t last_table_ = 3;
  bool is_partial_ = false;
  std::vector<SeriesMember> members_;
  std::set<std::string> rotten_;  // Only reading their checksums shows it.
  std::map<size_t, std::time_t> dropped_;
  std::map<size_t, std::string> newest_copy_;
  std::string last_proven_;
  int whole_dumps_ = 0;
};

TEST(Retention, TheNewestWholeCopyOfEveryTableRemains) {
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Model model(seed);
    for (int night = 0; night < 200 && !HasFailure(); ++night) {
      model.PassNight();
      model.Check();
    }
    model.CheckThatItShrinks();
  }
}

}  // namespace
}  // namespace headroom
