#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/retry_delay.h"
#include "kube/client/deadline.h"
#include "kube/client/exec_plugin.h"
#include "kube/client/kubeconfig.h"

namespace plimsoll::kube {

// What one request presents, and whom it trusts. Any part may be empty.
struct Credentials {
  bool operator==(const Credentials&) const = default;

  std::string authority;
  std::string certificate;
  std::string key;
  std::string scheme;  // Of the Authorization header.
  std::string secret;
};

// Keeps credentials fresh. The kubeconfig and the files that it names are read again each minute.
// An exec plugin runs on a thread of its own, ahead of its answer's expiry, and outlives any call
// that gives up waiting for it. Thread-safe.
class CredentialSource {
 public:
  explicit CredentialSource(Config config) : config_(std::move(config)) {}
  // Kills a plugin that is running.
  ~CredentialSource();

  // Checks the files, before any other call. Runs no plugin.
  absl::Status Load();

  // Waits only for a plugin's first answer. After that the last one serves, even past its expiry,
  // since only the server knows whether it is still good.
  absl::StatusOr<Credentials> Get(absl::Time now, const Deadline& deadline);

  // The server answered 401 to `refused`. Looks for newer ones, and fails if they cannot be had.
  // The result may be the same.
  absl::StatusOr<Credentials> Replace(const Credentials& refused, absl::Time now,
                                      const Deadline& deadline);

  // Makes the next Get read the files. A certificate that is out of date can fail with no 401.
  void ExpireFiles();

 private:
  // All but the last are called with the lock.
  absl::Status Reload();
  bool UsesPlugin() const;
  Credentials Current() const;
  void StartPlugin(absl::Time now);
  absl::Status AwaitPlugin(absl::Time now, const Deadline& deadline,
                           std::unique_lock<std::mutex>& lock);
  void FinishPlugin(absl::StatusOr<ExecCredential> answer, absl::Time now);

  std::mutex mutex_;
  Config config_;
  Credentials from_files_;
  absl::Time reload_at_ = absl::InfinitePast();

  std::optional<ExecCredential> from_plugin_;
  absl::Time renew_at_ = absl::InfinitePast();
  RetryDelay retry_{absl::Seconds(1), absl::Seconds(30)};
  bool running_ = false;
  uint64_t runs_finished_ = 0;
  absl::Status last_run_;
  std::condition_variable finished_;
  std::atomic<bool> stopping_ = false;
  std::thread runner_;
};

}  // namespace plimsoll::kube
