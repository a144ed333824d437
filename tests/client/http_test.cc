#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kube/client/client.h"
#include "kube/client/rate_limiter.h"
#include "tests/client/folder.h"

namespace plimsoll::kube {
namespace {

using Texts = std::vector<std::string>;

// Gives its replies in turn, on loopback, and is silent once they run out. Its clients must be
// destroyed first.
class Server {
 public:
  explicit Server(Texts replies) : replies_(std::move(replies)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    REQUIRE(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(listen(listener_, 8) == 0);
    REQUIRE(getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size) == 0);
    url_ = absl::StrCat("http://127.0.0.1:", ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int peer = 0; (peer = accept(listener_, nullptr, nullptr)) >= 0; close(peer))
        Serve(peer);
    });
  }
  ~Server() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  const std::string& url() const { return url_; }
  int connections() const { return connections_; }
  Texts requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }
  std::unique_ptr<Client> Connect(ClientOptions options = {}) const {
    options.server = url_;
    return Client::Create(options).value();
  }

 private:
  // A request ends with its headers or, if it has a body, with that JSON object.
  static bool IsWhole(const std::string& request) {
    return request.ends_with(absl::StrContains(request, "Content-Type: ") ? "}" : "\r\n\r\n");
  }

  void Serve(int peer) {
    ++connections_;
    std::string request;
    std::array<char, 4096> block;
    for (ssize_t size = 0; (size = read(peer, block.data(), block.size())) > 0;) {
      if (!IsWhole(request.append(block.data(), size))) continue;
      const std::lock_guard lock(mutex_);
      requests_.push_back(std::exchange(request, ""));
      if (requests_.size() > replies_.size()) continue;
      const std::string& reply = replies_[requests_.size() - 1];
      send(peer, reply.data(), reply.size(), MSG_NOSIGNAL);
      if (absl::StrContains(reply, "Connection: close")) return;
    }
  }

  const Texts replies_;
  const int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  std::atomic<int> connections_ = 0;
  mutable std::mutex mutex_;
  Texts requests_;
  std::thread thread_;
};

std::string Reply(int code, const std::string& body = "", const std::string& headers = "") {
  return absl::StrCat("HTTP/1.1 ", code, " X\r\n", headers, "Content-Length: ", body.size(),
                      "\r\n\r\n", body);
}

// An empty chunk ends the stream.
std::string Chunks(const Texts& chunks, const std::string& headers = "") {
  std::string reply = "HTTP/1.1 200 OK\r\n" + headers + "Transfer-Encoding: chunked\r\n\r\n";
  for (const std::string& chunk : chunks) {
    absl::StrAppend(&reply, absl::Hex(chunk.size()), "\r\n", chunk, "\r\n");
  }
  return reply;
}

// Follows a stream until a line that says "enough", or "stop".
struct Follower {
  absl::Status Follow(Client& client) {
    return client.Stream(
        "/watch", absl::Minutes(1), stop, [&] { ++opened; },
        [&](std::string_view line) {
          stop = line == "stop";
          return lines.emplace_back(line) != "enough";
        });
  }

  std::atomic<bool> stop = false;
  int opened = 0;
  Texts lines;
};

TEST_CASE("a limiter lets a burst through, spaces the rest, and saves up no more than a burst") {
  RateLimiter limiter(5, 2);
  for (const absl::Duration now : {absl::Seconds(0), absl::Hours(1)}) {
    for (const int wait : {0, 0, 200, 400}) CHECK(limiter.Reserve(now) == absl::Milliseconds(wait));
  }
  RateLimiter unlimited(-1, 0);
  for (int i = 0; i < 100; ++i) REQUIRE(unlimited.Reserve({}) == absl::ZeroDuration());
}

TEST_CASE("a limiter sustains its rate for workers whose calls are slow") {
  RateLimiter limiter(100, 1);
  std::vector<absl::Duration> free_at(8);
  absl::Duration last_start;
  for (size_t call = 0; call <= 1000; ++call) {
    absl::Duration& now = free_at[call % free_at.size()];
    last_start = now + limiter.Reserve(now);
    now = last_start + absl::Milliseconds(70);
  }
  CHECK(last_start == absl::Seconds(10));
}

TEST_CASE("a quiet stream is given up when a read goes unanswered") {
  const Server server({Chunks({"one\n"})});
  const auto client = server.Connect();
  const std::atomic<bool> stop = false;
  const absl::Status ended = client->Stream(
      "/watch", absl::Minutes(1), stop, [] {},
      [&](std::string_view /*line*/) {
        const Call call{.path = "/a", .timeout = absl::Milliseconds(300)};
        return absl::IsDeadlineExceeded(client->Send(call).status());
      });
  CHECK(absl::IsUnavailable(ended));
}

TEST_CASE("calls share a connection, keep the server's prefix, and send no token without TLS") {
  const Server server({Reply(200, "one"), Reply(201, "two")});
  const Folder folder;
  const std::string file =
      folder.Kubeconfig("server: '" + server.url() + "/k8s/'", "token: SECRET");
  const auto client = Client::Create({.kubeconfig = file}).value();

  CHECK(client->Send({.method = "PATCH", .path = "/a", .body = "{}", .content_type = "x/y"})
            .value() == "one");
  CHECK(client->Send({.path = "/b?c=" + Escape("d/e f&")}).value() == "two");

  const Texts requests = server.requests();
  CHECK(requests.at(0).starts_with("PATCH /k8s/a "));
  CHECK(absl::StrContains(requests.at(0), "Content-Type: x/y\r\n"));
  CHECK(requests.at(1).starts_with("GET /k8s/b?c=d%2Fe%20f%26 "));
  CHECK_FALSE(absl::StrContains(requests.at(1), "SECRET"));
  CHECK(server.connections() == 1);
}

// libcurl takes any name under .localhost for loopback, with no look-up.
TEST_CASE("proxy variables choose the route as they do for kubectl") {
  using Variables = std::map<std::string, std::string>;
  const Server server({Reply(200, "direct")});
  const Server proxy({Reply(200, "proxied")});
  const std::string via = proxy.url().substr(proxy.url().rfind('/') + 1);
  const std::string host = "api.corp.localhost" + server.url().substr(server.url().rfind(':'));
  const auto route = [&](const Variables& variables) {
    const auto clear = [] {
      for (const char* name : {"HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy", "ALL_PROXY"})
        unsetenv(name);
    };
    clear();
    const absl::Cleanup afterwards = clear;
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    return Client::Create({.server = host}).value()->Send({.path = "/a"}).value();
  };
  SECTION("in upper case") { CHECK(route({{"HTTP_PROXY", via}}) == "proxied"); }
  SECTION("in lower case") { CHECK(route({{"HTTP_PROXY", ""}, {"http_proxy", via}}) == "proxied"); }
  SECTION("but not ALL_PROXY") { CHECK(route({{"ALL_PROXY", via}}) == "direct"); }
  SECTION("with upper case first") {
    CHECK(route({{"http_proxy", via}, {"NO_PROXY", host}, {"no_proxy", "a.test"}}) == "direct");
  }
}

TEST_CASE("a proxy is asked for the server, and not for its tls-server-name") {
  const Server proxy({Reply(403)});
  const Folder folder;
  const std::string file = folder.Kubeconfig(
      "server: 'https://api.localhost:1', tls-server-name: other.localhost, proxy-url: '" +
          proxy.url() + "'",
      "");
  CHECK_FALSE(Client::Create({.kubeconfig = file}).value()->Send({.path = "/a"}).ok());
  CHECK(proxy.requests().at(0).starts_with("CONNECT api.localhost:1 "));
}

TEST_CASE("a refusal has its own code, and the server's words made safe for a terminal") {
  using Code = absl::StatusCode;
  const auto row = GENERATE(table<int, Code>({{302, Code::kInternal},
                                              {400, Code::kInvalidArgument},
                                              {401, Code::kUnauthenticated},
                                              {403, Code::kPermissionDenied},
                                              {404, Code::kNotFound},
                                              {409, Code::kAborted},
                                              {410, Code::kOutOfRange},
                                              {422, Code::kInvalidArgument},
                                              {429, Code::kResourceExhausted},
                                              {503, Code::kInternal}}));
  const int http = std::get<0>(row);
  const Server server({Reply(http, R"({"message": "no \"pods\"\u001b"})", "Location: /b\r\n")});
  CHECK(server.Connect()->Send({.path = "/a?b"}).status() ==
        absl::Status(std::get<1>(row),
                     absl::StrCat("GET ", server.url(), "/a: HTTP ", http, ": no \"pods\"?")));
  CHECK(server.requests().size() == 1);
}

TEST_CASE("Retry-After is followed for a 429 or 5xx, ten times, within the timeout") {
  struct Row {
    std::string story;
    int code;
    std::string after;
    int refusals;
    bool follows;
    size_t want_requests;
  };
  const Row row = GENERATE(values<Row>({
      {"throttled", 429, "0", 2, true, 3},
      {"starting up", 503, "0", 10, true, 11},
      {"never ready", 503, "0", 11, true, 11},
      {"not a passing fault", 403, "0", 1, true, 1},
      {"not in seconds", 429, "soon", 1, true, 1},
      {"past the timeout", 429, "3600", 1, true, 1},
      {"the caller decides", 429, "0", 1, false, 1},
  }));
  CAPTURE(row.story);
  Texts replies(row.refusals, Reply(row.code, "wait", "retry-after: " + row.after + "\r\n"));
  replies.push_back(Reply(200, "done"));
  const Server server(replies);

  const auto answer = server.Connect()->Send(
      {.method = "POST", .path = "/a", .body = "{}", .follows_retry_after = row.follows});
  CHECK(server.requests().size() == row.want_requests);
  CHECK(answer.value_or("refused") == (row.want_requests == replies.size() ? "done" : "refused"));
}

TEST_CASE("a stream's lines do not depend on its chunks") {
  const std::string long_line(300'000, 'x');
  const Server server({Chunks({"o", "ne\ntwo\n\nthr", "ee", "\n" + long_line + "\nlast", ""})});
  Follower follower;
  CHECK(follower.Follow(*server.Connect()).ok());
  CHECK(follower.opened == 1);
  CHECK(follower.lines == Texts{"one", "two", "three", long_line, "last"});
}

TEST_CASE("a stream ends early") {
  Follower follower;
  const auto follow = [&](const std::string& reply) {
    const Server server({reply});
    return follower.Follow(*server.Connect());
  };
  SECTION("when its reader has had enough") {
    CHECK(follow(Chunks({"enough\nmore\nand"})).ok());
    CHECK(follower.lines == Texts{"enough"});
  }
  SECTION("when it is stopped") { CHECK(absl::IsCancelled(follow(Chunks({"stop\n"})))); }
  SECTION("when it is cut off, without the part of a line") {
    CHECK(absl::IsUnavailable(follow(Chunks({"one\ntw"}, "Connection: close\r\n"))));
    CHECK(follower.lines == Texts{"one"});
  }
  SECTION("at a line past the limit") {
    CHECK(Says(follow(Chunks({std::string(kMaxLineBytes + 1, 'x')})), "longer than 16 MiB"));
    CHECK(follower.lines.empty());
  }
  SECTION("when it is refused, without opening") {
    CHECK(absl::IsOutOfRange(follow(Reply(410, "too old\n"))));
    CHECK(follower.opened == 0);
    CHECK(follower.lines.empty());
  }
}

TEST_CASE("a silent server is a timeout") {
  const Server server({});
  CHECK(absl::IsDeadlineExceeded(
      server.Connect()->Send({.path = "/a", .timeout = absl::Milliseconds(20)}).status()));
}

TEST_CASE("a lane that has spent its rate holds up no other, and can be cancelled") {
  const Server server(Texts(4, Reply(200)));
  const auto client = server.Connect({.qps = 0.0001, .burst = 1});
  const auto send = [&](Lane lane) { return client->Send({.path = "/a", .lane = lane}).status(); };
  REQUIRE(send(Lane::kStatus).ok());
  std::future<absl::Status> waiting = std::async(std::launch::async, send, Lane::kStatus);

  CHECK(send(Lane::kEvents).ok());
  CHECK(send(Lane::kUrgent).ok());
  client->Cancel(Lane::kStatus);
  CHECK(absl::IsCancelled(waiting.get()));
  CHECK(absl::IsCancelled(send(Lane::kStatus)));
  CHECK(send(Lane::kUrgent).ok());
}

}  // namespace
}  // namespace plimsoll::kube
