// Nothing here sends a request.

#include <gtest/gtest.h>

#include "engine/storage/s3/auth/keyring.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::s3 {
namespace {

Identity Choose(const Values& options, const Values& variables, std::string_view files = "") {
  AwsEnvironment around{variables};
  ParseProfiles(files, around.profiles);
  return ChooseIdentity(options, around, "eu-west-1");
}

std::string AccessKeyOf(const Identity& identity) {
  return std::get<Credentials>(identity.source).access_key;
}

constexpr std::string_view kFiles = R"(
[default]
aws_access_key_id = file
aws_secret_access_key = s
[profile inner]
role_arn = first
source_profile = default
[profile outer]
role_arn = second
source_profile = inner
[profile loop]
role_arn = r
source_profile = pool
[profile pool]
role_arn = r
source_profile = loop
[profile sso]
sso_account_id = 1
)";

TEST(S3Identity, TakesTheFirstSourceThatIsThere) {
  Values variables = {{"AWS_ACCESS_KEY_ID", "variable"},
                      {"AWS_SECRET_ACCESS_KEY", "s"},
                      {"AWS_ROLE_ARN", "r"},
                      {"AWS_WEB_IDENTITY_TOKEN_FILE", "/token"},
                      {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:1/keys"}};
  EXPECT_EQ(AccessKeyOf(Choose({{"access-key", "url"}, {"secret-access-key", "s"}}, variables)),
            "url");
  EXPECT_EQ(std::get<KeyFolder>(Choose({{"credentials-dir", "/k"}}, variables).source).path, "/k");
  EXPECT_EQ(AccessKeyOf(Choose({{"profile", "default"}}, variables, kFiles)), "file");
  EXPECT_EQ(AccessKeyOf(Choose({}, variables, kFiles)), "variable");
  variables.erase("AWS_ACCESS_KEY_ID");
  variables.erase("AWS_SECRET_ACCESS_KEY");
  const Identity web = Choose({}, variables, kFiles);
  EXPECT_EQ(std::get<WebIdentity>(web.source).token_file, "/token");
  EXPECT_EQ(web.token_service.ToUrl(), "https://sts.eu-west-1.amazonaws.com/");
  variables.erase("AWS_WEB_IDENTITY_TOKEN_FILE");
  EXPECT_EQ(AccessKeyOf(Choose({}, variables, kFiles)), "file");
  EXPECT_EQ(std::get<ContainerAgent>(Choose({}, variables, "[default]\nregion=r").source).url,
            "http://127.0.0.1:1/keys");
}

TEST(S3Identity, AssumesRolesFromTheKeysOutwards) {
  const Identity identity = Choose({{"profile", "outer"}, {"role-arn", "third"}}, {}, kFiles);
  std::vector<std::string> roles;
  for (const Role& role : identity.roles) roles.push_back(role.arn);
  EXPECT_THAT(roles, testing::ElementsAre("first", "second", "third"));
  EXPECT_EQ(AccessKeyOf(identity), "file");
}

TEST(S3Identity, NamesWhatIsWrong) {
  const std::vector<std::pair<Values, std::string>> cases = {
      {{}, "there are no keys"},
      {{{"AWS_ACCESS_KEY_ID", "a"}}, "AWS_SECRET_ACCESS_KEY must be given together"},
      {{{"AWS_WEB_IDENTITY_TOKEN_FILE", "/token"}}, "AWS_ROLE_ARN"},
      {{{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1.example/"}}, "https://"},
      {{{"AWS_PROFILE", "absent"}}, "neither"},
      {{{"AWS_PROFILE", "loop"}}, "its own source_profile"},
      {{{"AWS_PROFILE", "sso"}}, "export-credentials"},
  };
  for (const auto& [variables, phrase] : cases) {
    EXPECT_THAT([given = variables] { Choose({}, given, kFiles.substr(kFiles.find("[profile"))); },
                Fails(Reason::kInvalidSpec, phrase));
  }
}

class S3Keyring : public testing::Test {
 protected:
  std::string At(std::time_t now) { return keyring_.Current(now).access_key; }

  std::optional<IssuedKeys> next_;
  Keyring keyring_{[this] {
    if (!next_) throw Error(Reason::kStorageUnreachable, "down");
    return *next_;
  }};
};

TEST_F(S3Keyring, RenewsEarlyAndOutlastsAnOutageWhileItsKeysDo) {
  next_ = {{"a"}, 3600};
  EXPECT_EQ(At(0), "a");
  next_ = {{"b"}, 7200};
  EXPECT_EQ(At(3299), "a");
  EXPECT_EQ(At(3300), "b");
  next_.reset();
  EXPECT_EQ(At(7199), "b");
  EXPECT_THAT([this] { At(7200); }, Fails(Reason::kStorageUnreachable));
}

TEST_F(S3Keyring, FetchesOnceForManyWhoDoubtTheSameKeys) {
  next_ = IssuedKeys{{"a"}};
  EXPECT_EQ(At(0), "a");
  next_ = IssuedKeys{{"b"}};
  keyring_.MarkRefused({"a"});
  EXPECT_EQ(At(1), "b");
  next_ = IssuedKeys{{"c"}};
  keyring_.MarkRefused({"a"});
  EXPECT_EQ(At(2), "b");
  EXPECT_EQ(At(61), "c");
}

}  // namespace
}  // namespace headroom::s3
