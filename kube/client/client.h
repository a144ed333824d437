// HTTP to a Kubernetes API server.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace plimsoll::kube {

struct ClientOptions {
  std::string kubeconfig;
  std::string context;
  std::string server;  // --kubernetes: a URL, tried after `kubeconfig`.
  // With neither, look in $KUBECONFIG and ~/.kube/config before trying in-cluster credentials.
  bool like_kubectl = false;
  double qps = 5;
  int32_t burst = 10;
  std::string user_agent = "plimsoll";
};

// Each lane has a rate limit of its own, so that none queues behind another.
enum class Lane : uint8_t {
  kUrgent,  // Not limited: the Lease, lists, watches, taints and evictions.
  kStatus,
  kEvents,
  kSteering,  // Not limited either.
};

struct Call {
  std::string method = "GET";
  std::string path;  // With its query. Names in it have been through Escape.
  std::string body;
  std::string content_type = "application/json";
  Lane lane = Lane::kUrgent;
  absl::Duration timeout = absl::Seconds(30);
  bool follows_retry_after = true;
};

// For one segment of a path, or one value in a query.
std::string Escape(std::string_view text);

// Thread-safe. An error names the server, the call and what the server said, and never a
// credential. Its code tells the answer: 400 and 422 InvalidArgument, 401 Unauthenticated, 403
// PermissionDenied, 404 NotFound, 409 Aborted, 410 OutOfRange, 429 ResourceExhausted, any other
// Internal; with no answer, Unavailable, DeadlineExceeded or Cancelled.
class Client {
 public:
  // Reads the configuration, and sends nothing. A bad one is InvalidArgument.
  static absl::StatusOr<std::unique_ptr<Client>> Create(const ClientOptions& options);
  virtual ~Client() = default;

  // Returns the body of a 2xx answer.
  virtual absl::StatusOr<std::string> Send(const Call& call) = 0;

  // GETs `path`, calls `on_open` when the server accepts, and hands over each line as it comes.
  // OK once the server ends the stream, or `on_line` returns false. It also ends at `timeout`, and
  // within a fraction of a second of `stop`, or of the timeout of a GET by Send.
  virtual absl::Status Stream(const std::string& path, absl::Duration timeout,
                              const std::atomic<bool>& stop, absl::FunctionRef<void()> on_open,
                              absl::FunctionRef<bool(std::string_view)> on_line) = 0;

  // Makes the calls of a lane, waiting or in flight or to come, end at once with Cancelled.
  virtual void Cancel(Lane lane) = 0;
};

// A longer answer, or line of a stream, is an Internal error. A page of 500 objects, each as large
// as etcd allows, fits.
inline constexpr size_t kMaxBodyBytes = size_t{1} << 30;
inline constexpr size_t kMaxLineBytes = size_t{16} << 20;

}  // namespace plimsoll::kube
