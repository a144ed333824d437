#pragma once

#include <curl/curl.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/client/client.h"
#include "kube/client/credentials.h"
#include "kube/client/deadline.h"
#include "kube/client/kubeconfig.h"

namespace plimsoll::kube {

struct Answer {
  long code = 0;
  std::optional<absl::Duration> retry_after;
  std::string refusal;  // The start of the body, unless the code is 2xx.

  bool IsSuccess() const { return code / 100 == 2; }
};

// Takes a 2xx answer as it comes.
struct Receiver {
  absl::FunctionRef<void()> on_open;
  absl::FunctionRef<bool(std::string_view)> on_data;  // False ends the exchange.
};

// Makes one call at a time, and keeps its socket open between them. Not thread-safe.
class Connection {
 public:
  // `config` and `user_agent` must outlive it.
  Connection(const Config& config, const std::string& user_agent);

  // Fails only when there is no whole answer.
  absl::StatusOr<Answer> Exchange(const Call& call, const Credentials& credentials,
                                  const Deadline& deadline, const Receiver& receiver);

 private:
  void SetRoute(const std::string& path);
  void SetTls(const Credentials& credentials);
  void SetRequest(const Call& call, const Credentials& credentials);
  absl::StatusOr<CURLcode> Perform(const Deadline& deadline);

  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  const Config& config_;
  const std::string& user_agent_;
  List headers_{nullptr, curl_slist_free_all};
  List connect_to_{nullptr, curl_slist_free_all};
  char error_[CURL_ERROR_SIZE] = {};
  // Driving the transfer through a multi handle lets it be given up at any moment.
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_;
};

}  // namespace plimsoll::kube
