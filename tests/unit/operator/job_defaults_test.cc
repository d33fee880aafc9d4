#include "operator/controller/objects/job_defaults.h"

#include <gtest/gtest.h>

#include "engine/base/error.h"

namespace headroom::controller {
namespace {

TEST(JobDefaultsTest, TheSpecWinsKeyByKeyAndListByList) {
  const kube::Json defaults = ParseJobDefaults(
      R"({"pod": {"labels": {"a": "1", "b": "1"}, "tolerations": [{"key": "x"}], "image": "i"}})");
  EXPECT_EQ(
      WithJobDefaults(R"({"threads": 2, "pod": {"labels": {"b": "2"}, "tolerations": []}})"_json,
                      defaults),
      R"({"threads": 2,
                "pod": {"labels": {"a": "1", "b": "2"}, "tolerations": [], "image": "i"}})"_json);
}

TEST(JobDefaultsTest, ARequestIsNeverPairedWithALowerDefaultLimit) {
  const kube::Json defaults =
      ParseJobDefaults(R"({"resources": {"limits": {"memory": "128Mi", "cpu": 1}}})");
  EXPECT_EQ(WithJobDefaults(R"({"resources": {"requests": {"memory": "1Gi"}}})"_json, defaults),
            R"({"resources": {"limits": {"cpu": 1}, "requests": {"memory": "1Gi"}}})"_json);
}

TEST(JobDefaultsTest, RefusesWhatWouldFailEveryJob) {
  for (const char* text :
       {"{", "[]", R"({"tables": {}})", R"({"pod": 1})",
        R"({"resources": {"limits": {"memory": "1GB"}}})",
        R"({"resources": {"limits": {"memory": "1Gi"}, "requests": {"memory": "2Gi"}}})",
        R"({"resources": {"limits": {"cpu": "500m"}, "requests": {"cpu": 1}}})"}) {
    EXPECT_THROW(ParseJobDefaults(text), Error) << text;
  }
}

}  // namespace
}  // namespace headroom::controller
