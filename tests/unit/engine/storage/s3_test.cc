#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "engine/dumpfile/layout.h"
#include "engine/sizing/plan.h"
#include "engine/storage/s3/listing.h"
#include "engine/storage/s3/pieces.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::s3 {
namespace {

using testing::HasSubstr;

TEST(S3Url, ReadsDumplingsOptions) {
  const Url url = ParseUrl("S3://b//a%20b/c/?Access_Key=k&secret-access-key=a+b/c%3D=&region=&");
  EXPECT_EQ(url.bucket, "b");
  EXPECT_EQ(url.path, "a b/c/");
  EXPECT_EQ(url.options, (Values{{"access-key", "k"}, {"secret-access-key", "a+b/c=="}}));
}

RC_GTEST_PROP(S3Url, EncodingLosesNothing, (const std::string& text)) {
  RC_ASSERT(Decode(Encode(text)) == text);
  RC_PRE(!Contains(text, "/."));
  RC_ASSERT(ParseUrl(FormatUrl({"b", "p" + text})).path == "p" + text);
}

TEST(S3Url, NamesWhatIsWrongButNoKey) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"s3://", "bucket's name"},
      {"s3:/b/p?access-key=SECRET", "write s3://BUCKET"},
      {"s3://minio:9000/b", "endpoint="},
      {"s3://id:SECRET@b/p", "bucket's name"},
      {"s3://b/p&secret-access-key=SECRET", "put a ?"},
      {"s3://b/p?secret-access-key=a&SECRET", "%26"},
      {"s3://b/p?endpont=SECRET", "unknown option endpont"},
      {"s3://b/p?session-token=SECRET%0A", "line break"},
      {"s3://b/a/../c", "\"..\""},
      {"s3://b?endpoint=minio:9000", "http://minio:9000"},
      {"s3://b?endpoint=http://id:SECRET@minio", "at most a port"},
      {"s3://b?region=a.example/", "such as us-east-1"},
      {"s3://b?force-path-style=maybe", "true or false"},
      {"s3://b?sse=kms", "aws:kms"},
      {"s3://b?sse=AES256&sse-kms-key-id=k", "no use"},
  };
  for (const auto& [text, phrase] : cases) {
    const auto open = [url = text] { ResolveSettings(ParseUrl(url), {}); };
    EXPECT_THAT(open, Fails(Reason::kInvalidSpec, phrase)) << text;
    EXPECT_THAT(open, testing::ThrowsMessage<Error>(testing::Not(HasSubstr("SECRET")))) << text;
  }
}

TEST(S3Url, HidesKeys) {
  std::string text = "-o s3://b/p?access_key=ab&region=r&secret-access-key=c+d&session-token=e f";
  HideKeys(text);
  EXPECT_EQ(text, "-o s3://b/p?access_key=xx&region=r&secret-access-key=xxx&session-token=x f");
}

TEST(S3Settings, FindsTheAddressOfAKey) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"s3://b", "https://b.s3.us-east-1.amazonaws.com/a%20b/c"},
      {"s3://b.c?region=eu-west-1", "https://s3.eu-west-1.amazonaws.com/b.c/a%20b/c"},
      {"s3://b?region=cn-north-1", "https://b.s3.cn-north-1.amazonaws.com.cn/a%20b/c"},
      {"s3://b?use-accelerate-endpoint=true", "https://b.s3-accelerate.amazonaws.com/a%20b/c"},
      {"s3://b?endpoint=http://[::1]:9000/", "http://[::1]:9000/b/a%20b/c"},
      {"s3://b?endpoint=https://h&force-path-style=false", "https://b.h/a%20b/c"},
      {"s3://b?endpoint=https://h&provider=alibaba", "https://b.h/a%20b/c"},
  };
  for (const auto& [url, expected] : cases) {
    const Settings settings = ResolveSettings(ParseUrl(url), {});
    EXPECT_EQ(settings.AddressOf("a b/c", settings.region).ToUrl(), expected);
  }
}

TEST(S3Settings, AnOptionComesBeforeAVariableAndThatBeforeTheProfile) {
  AwsEnvironment around{.variables = {{"AWS_PROFILE", "p"}}};
  ParseProfiles("[default]\nregion=a\n[ profile p ] ; ours\r\nRegion = b # why\r\n",
                around.profiles);
  EXPECT_EQ(ResolveSettings({"b"}, around).region, "b");
  around.variables["AWS_REGION"] = "c";
  EXPECT_EQ(ResolveSettings({"b"}, around).region, "c");
  EXPECT_EQ(ResolveSettings(ParseUrl("s3://b?region=d"), around).region, "d");
}

// The examples of "Signature Calculations for the Authorization Header" in S3's API reference.
TEST(S3Signature, MatchesThePublishedExamples) {
  const auto sign = [](const std::string& path, const Values& query, const Values& headers) {
    const Message message{
        "GET", {"https", "examplebucket.s3.amazonaws.com", path}, query, headers, Sha256Hex("")};
    const Credentials keys{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
    return SignedHeaders(message, keys, "us-east-1", "s3", 1369353600).at("authorization");
  };
  EXPECT_THAT(sign("/test.txt", {}, {{"range", "bytes=0-9"}}),
              HasSubstr("f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"));
  EXPECT_THAT(sign("/", {{"prefix", "J"}, {"max-keys", "2"}}, {}),
              HasSubstr("34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

HttpReply Refusal(int status, std::string_view code) {
  return {
      .status = status,
      .body = fmt::format("\n <Error><Code>{}</Code><Message>No, KEY.</Message></Error>", code)};
}

TEST(S3Fault, TellsWhatMayPass) {
  const std::vector<std::pair<HttpReply, bool>> cases = {
      {Refusal(503, "SlowDown"), true},
      {Refusal(400, "RequestTimeout"), true},
      {Refusal(409, "ConditionalRequestConflict"), true},
      {Refusal(200, "InternalError"), true},
      {{.status = 200, .body = "<Done><Ke"}, true},
      {{.status = 502, .body = "<html>", .transfer_error = TransferError::kTooLong}, true},
      {{.transfer_error = TransferError::kNetwork}, true},
      {{.transfer_error = TransferError::kCertificate}, false},
      {Refusal(200, "InvalidPart"), false},
      {Refusal(403, "AccessDenied"), false},
      {Refusal(507, "XMinioStorageFull"), false},
      {{.status = 307}, false},
  };
  for (const auto& [reply, may_pass] : cases) {
    EXPECT_THAT(FindFault(reply, "Done"),
                testing::Optional(testing::Field(&Fault::may_pass, may_pass)))
        << reply.status << reply.body;
  }
  EXPECT_FALSE(FindFault({.status = 200, .body = " <Done/>"}, "Done"));
  EXPECT_FALSE(FindFault(Refusal(200, "InternalError")));  // An object may hold anything.
}

TEST(S3Fault, TellsABusyStoreFromAWrongEndpoint) {
  const auto is_answer = [](const HttpReply& reply) {
    return FindFault(reply).value_or(Fault()).is_answer;
  };
  EXPECT_TRUE(is_answer(Refusal(503, "SlowDown")));
  EXPECT_TRUE(is_answer({.status = 503}));
  EXPECT_TRUE(is_answer({.status = 429, .body = "Too many"}));
  EXPECT_FALSE(is_answer({.status = 503, .body = "<html>No such host"}));
  EXPECT_FALSE(is_answer({.transfer_error = TransferError::kNetwork}));
}

TEST(S3Fault, GivesTheFixAndNoSecret) {
  EXPECT_EQ(FindFault(Refusal(403, "InvalidAccessKeyId")).value_or(Fault()).Explain({"", "KEY"}),
            "No, *** (InvalidAccessKeyId); check the access key, and the endpoint");
}

TEST(S3Fault, DelaysGrowToALimit) {
  EXPECT_EQ(RetryDelay(1, 0).count(), 100);
  EXPECT_EQ(RetryDelay(3, 1).count(), 200);
  EXPECT_EQ(RetryDelay(1000, 0).count(), 5000);
}

TEST(S3Listing, DecodesKeysOnlyIfTheStoreEncodedThem) {
  const auto page = [](std::string_view more) {
    return ParsePage(fmt::format(
        "<ListBucketResult><Contents><Key>a+b%2B</Key><Size>5000000000</Size></Contents>"
        "<CommonPrefixes><Prefix>c&amp;/</Prefix></CommonPrefixes>{}</ListBucketResult>",
        more));
  };
  EXPECT_EQ(page("<EncodingType>url</EncodingType>").entries,
            (std::vector<Entry>{{"a b+", 5'000'000'000}, {"c&/"}}));
  EXPECT_EQ(page("").entries[0].key, "a+b%2B");
  EXPECT_THAT([&] { page("<IsTruncated>true</IsTruncated>"); },
              Fails(Reason::kStorageFailed, "ListObjectsV2"));
}

TEST(S3Appendix, KnowsItsPiecesByName) {
  EXPECT_EQ(WholeOf(".j.appended-00000012"), ".j");
  EXPECT_EQ(WholeOf(".j.appended-12"), ".j.appended-12");
  EXPECT_EQ(WholeOf(".partial-a.appended-abcd.sql"), ".partial-a.appended-abcd.sql");
}

TEST(S3Folder, KnowsWhichFilesDescribeADump) {
  EXPECT_THAT(kDescribingFiles, testing::UnorderedElementsAre(kManifestFile, kMetadataFile));
}

TEST(S3Sizing, PartsBoundTheThreads) {
  Limits limits{.job_memory = 128 * kMiB, .server_memory = 16 * kGiB, .max_threads = 20};
  EXPECT_EQ(Size(JobKind::kDump, limits).threads, 16);
  limits.on_s3 = true;
  EXPECT_EQ(Size(JobKind::kDump, limits).threads, 9);
  limits.job_memory = 32 * kMiB;
  EXPECT_THAT([&] { Size(JobKind::kDump, limits); }, Fails(Reason::kMemoryLimitTooSmall, "35Mi"));
}

}  // namespace
}  // namespace headroom::s3
