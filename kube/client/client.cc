#include "kube/client/client.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "kube/client/connection.h"
#include "kube/client/credentials.h"
#include "kube/client/deadline.h"
#include "kube/client/kubeconfig.h"
#include "kube/client/rate_limiter.h"

namespace plimsoll::kube {
namespace {

constexpr int kMaxRetries = 10;
constexpr size_t kMaxIdleConnections = 64;
constexpr size_t kMaxMessageBytes = 1024;

absl::StatusCode CodeOf(long http_code) {
  switch (http_code) {
    case 400:
    case 422:
      return absl::StatusCode::kInvalidArgument;
    case 401:
      return absl::StatusCode::kUnauthenticated;
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 409:
      return absl::StatusCode::kAborted;
    case 410:
      return absl::StatusCode::kOutOfRange;
    case 429:
      return absl::StatusCode::kResourceExhausted;
    default:
      return absl::StatusCode::kInternal;
  }
}

absl::Status Refusal(const Answer& answer, const Credentials& credentials) {
  const nlohmann::json status = nlohmann::json::parse(answer.refusal, nullptr, false);
  const auto message = status.find("message");
  std::string said = message != status.end() && message->is_string() ? message->get<std::string>()
                                                                     : answer.refusal;
  // A proxy's error page may repeat the request's headers.
  if (!credentials.secret.empty()) absl::StrReplaceAll({{credentials.secret, "[hidden]"}}, &said);
  absl::StripAsciiWhitespace(&said);
  // Printable would cut off the end of an RBAC message, which names the missing rule.
  if (said.size() > kMaxMessageBytes) said = said.substr(0, kMaxMessageBytes) + "...";
  for (char& c : said) {
    if (!absl::ascii_isprint(c)) c = absl::ascii_isspace(c) ? ' ' : '?';
  }
  return {CodeOf(answer.code), absl::StrCat("HTTP ", answer.code, said.empty() ? "" : ": ", said)};
}

absl::Status TooLong(const char* what, size_t limit) {
  return absl::InternalError(absl::StrCat(what, " is longer than ", limit >> 20, " MiB"));
}

class HttpClient final : public Client {
 public:
  HttpClient(Config config, const ClientOptions& options)
      : config_(std::move(config)),
        user_agent_(options.user_agent),
        credentials_(config_),
        lanes_{{{.limiter{0, 0}},
                {.limiter{options.qps, options.burst}},
                {.limiter{options.qps, options.burst}},
                {.limiter{0, 0}}}} {}

  absl::Status LoadCredentials() { return credentials_.Load(); }

  absl::StatusOr<std::string> Send(const Call& call) override {
    std::string body;
    bool fits = true;
    const auto keep = [&](std::string_view data) {
      fits = body.size() + data.size() <= kMaxBodyBytes;
      if (fits) body.append(data);
      return fits;
    };
    absl::Status status = Run(call, nullptr, {[] {}, keep});
    if (!fits) status = TooLong("the answer", kMaxBodyBytes);
    if (!status.ok()) return Describe(call, status);
    return body;
  }

  absl::Status Stream(const std::string& path, absl::Duration timeout,
                      const std::atomic<bool>& stop, absl::FunctionRef<void()> on_open,
                      absl::FunctionRef<bool(std::string_view)> on_line) override {
    std::string line;
    bool fits = true;
    const auto split = [&](std::string_view data) {
      while (true) {
        const size_t end = data.find('\n');
        line.append(data.substr(0, end));
        fits = line.size() <= kMaxLineBytes;
        if (!fits || end == std::string_view::npos) return fits;
        const bool wants_more = line.empty() || on_line(line);
        line.clear();
        if (!wants_more) return false;
        data.remove_prefix(end + 1);
      }
    };
    const Call call{.path = path, .timeout = timeout};
    absl::Status status = Run(call, &stop, {on_open, split});
    if (!fits) status = TooLong("a line", kMaxLineBytes);
    if (!status.ok()) return Describe(call, status);
    if (!line.empty()) on_line(line);
    return status;
  }

  void Cancel(Lane lane) override {
    const std::lock_guard lock(mutex_);
    LaneOf(lane).cancelled = true;
    lane_cancelled_.notify_all();
  }

 private:
  struct LaneState {
    RateLimiter limiter;
    std::atomic<bool> cancelled = false;
  };

  LaneState& LaneOf(Lane lane) { return lanes_[static_cast<size_t>(lane)]; }

  absl::Status Describe(const Call& call, const absl::Status& status) const {
    return {status.code(), absl::StrCat(call.method, " ", config_.cluster.server.ToString(),
                                        Printable(call.path.substr(0, call.path.find('?'))), ": ",
                                        status.message())};
  }

  absl::Status Pause(absl::Duration pause, const Deadline& deadline) {
    const absl::Duration until = Uptime() + pause;
    std::unique_lock lock(mutex_);
    while (true) {
      absl::Status status = deadline.Check();
      const absl::Duration left = until - Uptime();
      if (!status.ok() || left <= absl::ZeroDuration()) return status;
      lane_cancelled_.wait_for(lock, absl::ToChronoNanoseconds(std::min(left, deadline.Slice())));
    }
  }

  // Only a stream has a `stop`.
  absl::Status Run(const Call& call, const std::atomic<bool>* stop, const Receiver& receiver) {
    LaneState& lane = LaneOf(call.lane);
    // Waiting for a turn is not the server's fault, so the timeout starts after it.
    const absl::Duration turn = lane.limiter.Reserve(Uptime());
    const bool is_stream = stop != nullptr;
    Deadline deadline(turn + call.timeout, lane.cancelled, is_stream ? *stop : lane.cancelled);
    if (is_stream) deadline.EndOnOtherTimeouts(unanswered_reads_);
    absl::Duration pause = turn;
    bool replaced_credentials = false;
    for (int retries = 0;; ++retries) {
      if (absl::Status status = Pause(pause, deadline); !status.ok()) return status;
      const absl::StatusOr<Credentials> credentials = credentials_.Get(absl::Now(), deadline);
      if (!credentials.ok()) return credentials.status();
      const absl::StatusOr<Answer> answer = Exchange(call, *credentials, deadline, receiver);
      // A write may be waiting only for an admission webhook, and steering only behind its like.
      if (!is_stream && call.method == "GET" && call.lane != Lane::kSteering &&
          absl::IsDeadlineExceeded(answer.status()))
        ++unanswered_reads_;
      if (absl::IsUnavailable(answer.status())) credentials_.ExpireFiles();
      if (!answer.ok() || answer->IsSuccess()) return answer.status();

      // A call that is refused so has had no effect, and is made once more with new credentials.
      if (answer->code == 401 && !std::exchange(replaced_credentials, true)) {
        const auto newer = credentials_.Replace(*credentials, absl::Now(), deadline);
        if (absl::IsCancelled(newer.status())) return newer.status();
        if (!newer.ok()) {
          return absl::UnauthenticatedError(absl::StrCat(Refusal(*answer, *credentials).message(),
                                                         "; ", newer.status().message()));
        }
        pause = absl::ZeroDuration();
        if (*newer != *credentials) continue;
      }
      const bool may_retry = call.follows_retry_after && retries < kMaxRetries &&
                             (answer->code == 429 || answer->code >= 500) && answer->retry_after;
      if (may_retry) pause = std::max(*answer->retry_after, lane.limiter.Reserve(Uptime()));
      if (!may_retry || pause >= deadline.Left()) return Refusal(*answer, *credentials);
    }
  }

  absl::StatusOr<Answer> Exchange(const Call& call, const Credentials& credentials,
                                  const Deadline& deadline, const Receiver& receiver) {
    std::unique_ptr<Connection> connection = TakeConnection();
    absl::StatusOr<Answer> answer = connection->Exchange(call, credentials, deadline, receiver);
    std::vector<std::unique_ptr<Connection>> suspect;  // Closed once the lock is released.
    const std::lock_guard lock(mutex_);
    if (answer.ok()) {
      if (idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(connection));
    } else if (!absl::IsCancelled(answer.status())) {
      // If the server went silent, each idle socket would cost another call its whole timeout.
      suspect.swap(idle_);
    }
    return answer;
  }

  std::unique_ptr<Connection> TakeConnection() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<Connection>(config_, user_agent_);
    std::unique_ptr<Connection> connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  const Config config_;
  const std::string user_agent_;
  CredentialSource credentials_;
  std::array<LaneState, 4> lanes_;
  std::atomic<uint64_t> unanswered_reads_ = 0;

  std::mutex mutex_;
  std::condition_variable lane_cancelled_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace

std::string Escape(std::string_view text) {
  if (text.empty()) return "";  // curl takes a length of zero to mean "up to the NUL".
  char* escaped = curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()));
  const absl::Cleanup release = [escaped] { curl_free(escaped); };
  return escaped;
}

absl::StatusOr<std::unique_ptr<Client>> Client::Create(const ClientOptions& options) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) return absl::InternalError(curl_easy_strerror(started));

  absl::StatusOr<Config> config = LoadConfig(options, Environment::OfProcess());
  if (!config.ok()) return config.status();
  auto client = std::make_unique<HttpClient>(*std::move(config), options);
  if (absl::Status status = client->LoadCredentials(); !status.ok()) return status;
  return client;
}

}  // namespace plimsoll::kube
