#include "operator/kube/credentials.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

namespace headroom::kube {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class CredentialsTest : public ::testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::filesystem::path Write(const std::string& name, const std::string& text) {
    std::ofstream(folder_ / name) << text;
    return folder_ / name;
  }

  Credentials Context(const std::string& name) {
    Write("client.key", "KEY");
    Write("token", "from-file\n");
    return KubeconfigCredentials(Write("config", R"(
current-context: certificate
clusters:
- {name: c, cluster: {server: "https://127.0.0.1:6443", certificate-authority-data: Q0E=}}
contexts:
- {name: certificate, context: {cluster: c, user: certificate}}
- {name: file, context: {cluster: c, user: file}}
- {name: plugin, context: {cluster: c, user: plugin}}
users:
- {name: certificate, user: {client-certificate-data: Q0VSVA==, client-key: client.key}}
- {name: file, user: {tokenFile: token}}
- {name: plugin, user: {exec: {command: login}}}
)"),
                                 name);
  }

  const std::filesystem::path folder_ =
      ::testing::TempDir() + "headroom-credentials-" + std::to_string(getpid());
};

TEST_F(CredentialsTest, ReadsTheCurrentContextWithInlineAndRelativeFiles) {
  const Credentials credentials = Context("");
  EXPECT_EQ(credentials.server, "https://127.0.0.1:6443");
  EXPECT_EQ(credentials.certificate_authority, "CA");
  EXPECT_EQ(credentials.client_certificate, "CERT");
  EXPECT_EQ(credentials.client_key, "KEY");
}

TEST_F(CredentialsTest, ReadsANamedContext) {
  EXPECT_EQ(Context("file").token_file->Get(), "from-file");
}

TEST_F(CredentialsTest, SaysWhyAContextIsUnusable) {
  EXPECT_THAT([&] { Context("typo"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no context named 'typo'")));
  EXPECT_THAT([&] { Context("plugin"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("use a token")));
}

TEST_F(CredentialsTest, ARotatedTokenIsPickedUpWithinAMinute) {
  std::chrono::steady_clock::time_point now;
  TokenFile token(Write("token", "old"), [&] { return now; });
  Write("token", "new");
  EXPECT_EQ(token.Get(), "old");
  now += std::chrono::minutes(1);
  EXPECT_EQ(token.Get(), "new");
}

TEST_F(CredentialsTest, KeepsTheLastTokenWhileTheFileIsMissing) {
  TokenFile token(Write("token", "old"));
  std::filesystem::remove(folder_ / "token");
  EXPECT_FALSE(token.Reload());
  EXPECT_EQ(token.Get(), "old");
}

}  // namespace
}  // namespace headroom::kube
