// What a real API server cannot be made to do on demand: throttle, cut streams, lose replies.
#include "operator/kube/client.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <deque>
#include <fstream>

#include "operator/kube/watch_cache.h"

namespace headroom::kube {
namespace {

// Plays back canned answers; status 0 is a broken connection. Streams arrive a byte at a time.
class Playback : public Transport {
 public:
  explicit Playback(std::deque<Response> answers) : answers_(std::move(answers)) {}

  Response Send(const Request& request) override {
    if (answers_.empty()) {
      finished.request_stop();
      throw TransportError("no more answers");
    }
    requests.push_back(request);
    Response answer = answers_.front();
    answers_.pop_front();
    if (answer.status == 0) throw TransportError("connection reset");
    return answer;
  }

  Response Stream(const Request& request, const std::stop_token& /*stop*/,
                  const ChunkHandler& on_chunk) override {
    Response answer = Send(request);
    for (const char& byte : answer.body) on_chunk({&byte, 1});
    return answer;
  }

  std::vector<Request> requests;
  std::stop_source finished;

 private:
  std::deque<Response> answers_;
};

Json Versioned(const std::string& name, const std::string& version) {
  return {{"metadata", {{"namespace", "ns"}, {"name", name}, {"resourceVersion", version}}}};
}

Response Page(const std::vector<Json>& items, const std::string& version,
              const std::string& next = "") {
  const Json metadata = {{"resourceVersion", version}, {"continue", next}};
  return {200, Json{{"items", items}, {"metadata", metadata}}.dump()};
}

std::string WatchLine(const std::string& type, const Json& object) {
  return Json{{"type", type}, {"object", object}}.dump() + "\n";
}

TEST(ClientTest, RetriesWhenThrottledButAFailureOnlyIfItSaysWhen) {
  Playback transport({{429}, {503, "", std::chrono::seconds(0)}, {200, "{}"}, {503, "down"}});
  Client client(transport, {});
  EXPECT_EQ(client.Get(kJobs, "ns", "a"), Json::object());
  EXPECT_THROW(client.Get(kJobs, "ns", "a"), ApiError);
}

TEST(ClientTest, RepeatsAReadButNotAWriteThatLostItsReply) {
  Playback transport({{0}, {200, "{}"}, {0}, {201, "{}"}});
  Client client(transport, {});
  EXPECT_EQ(client.Get(kJobs, "ns", "a"), Json::object());
  EXPECT_THROW(client.Create(kJobs, Versioned("a", "")), TransportError);
}

TEST(ClientTest, RereadsTheTokenWhenItIsRefused) {
  const std::string path = ::testing::TempDir() + "headroom-token-" + std::to_string(getpid());
  std::ofstream(path) << "old";
  Playback transport({{401}, {200, "{}"}, {401}, {200, "{}"}});
  Client client(transport, {.token_file = std::make_shared<TokenFile>(path)});
  std::ofstream(path) << "new";
  EXPECT_EQ(client.Get(kJobs, "ns", "a"), Json::object());
  EXPECT_EQ(transport.requests.back().token, "new");
  EXPECT_THROW(client.Get(kJobs, "ns", "a"), ApiError);
  std::filesystem::remove(path);
}

TEST(WatchCacheTest, ResumesFromABookmarkAndRelistsWhenTheVersionExpires) {
  Playback transport({
      Page({Versioned("a", "1")}, "5", "more"),
      Page({Versioned("b", "2")}, "5"),
      {200, WatchLine("ADDED", Versioned("c", "6")) + WatchLine("BOOKMARK", Versioned("", "9")) +
                R"({"type": "ADDED", "obj)"},
      {200, WatchLine("ERROR", {{"code", 410}})},
      Page({Versioned("b", "2"), Versioned("c", "11")}, "12"),
  });
  Client client(transport, {});
  std::string changed;
  WatchCache cache(client, kJobs, {}, [&](const Json& object) { changed += Name(object); });
  cache.Run({}, transport.finished.get_token());

  ASSERT_EQ(transport.requests.size(), 5U);
  EXPECT_EQ(transport.requests[1].query["continue"], "more");
  EXPECT_EQ(transport.requests[2].query["resourceVersion"], "5");
  EXPECT_EQ(transport.requests[3].query["resourceVersion"], "9");
  EXPECT_EQ(changed, "abcca");  // The relist finds b as it was, c changed and a gone.
  EXPECT_EQ(cache.Get("ns", "a"), nullptr);
  EXPECT_EQ(cache.Get("ns", "c"), Versioned("c", "11"));
}

TEST(ObjectTest, TimesSurviveFormatting) {
  for (const char* text : {"2026-02-28T23:59:59Z", "2026-02-28T23:59:59.000120Z"}) {
    EXPECT_EQ(FormatTime(ParseTime(text).value_or(Time())), text);
  }
  EXPECT_EQ(ParseTime(""), std::nullopt);
}

TEST(ObjectTest, FormatsEveryFormOfSelector) {
  EXPECT_EQ(FormatSelector(R"({"matchLabels": {"app": "db"}, "matchExpressions": [
      {"key": "a", "operator": "In", "values": ["x", "y"]}, {"key": "c", "operator": "Exists"},
      {"key": "b", "operator": "NotIn", "values": ["z"]},
      {"key": "d", "operator": "DoesNotExist"}]})"_json),
            "app=db,a in (x,y),c,b notin (z),!d");
}

TEST(ClientTest, AnOptionalListIsTriedOnceAndAnyFailureIsNull) {
  const std::chrono::seconds patience(60);
  const std::string endless = '"' + std::string(2 << 20, 'x') + '"';
  for (const Response& answer : std::vector<Response>{
           {0}, {403, "{}"}, {404}, {429, "", patience}, {503}, {200, "{"}, {200, endless}}) {
    Playback transport({answer, {200, "{}"}});
    EXPECT_EQ(Client(transport, {}).TryList(kPodMetrics, "ns", {}, patience), nullptr);
    EXPECT_EQ(transport.requests.size(), 1);
  }
  Playback transport({{200, "{}"}});
  EXPECT_EQ(Client(transport, {}).TryList(kPodMetrics, "ns", {}, patience), Json::object());
  EXPECT_EQ(transport.requests.at(0).path, "/apis/metrics.k8s.io/v1beta1/namespaces/ns/pods");
}

TEST(ClientTest, AnOptionalListIsGivenUpInTime) {
  class Hanging final : public Playback {
   public:
    Hanging() : Playback({}) {}
    Response Stream(const Request& /*request*/, const std::stop_token& stop,
                    const ChunkHandler& on_chunk) override {
      on_chunk("{}");
      while (!stop.stop_requested()) usleep(1000);
      return {200};
    }
  } transport;
  EXPECT_EQ(Client(transport, {}).TryList(kPodMetrics, "ns", {}, std::chrono::milliseconds(5)),
            nullptr);
}

}  // namespace
}  // namespace headroom::kube
