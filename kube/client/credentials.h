#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/client/deadline.h"
#include "kube/client/exec_plugin.h"
#include "kube/client/kubeconfig.h"

namespace plimsoll::kube {

// What one request presents, and whom it trusts. Any part may be empty.
struct Credentials {
  std::string authority;
  std::string certificate;
  std::string key;
  std::string scheme;  // Of the Authorization header.
  std::string secret;
};

// Keeps credentials fresh: files are read again each minute, and an exec plugin is run again when
// its answer expires. Thread-safe.
class CredentialSource {
 public:
  explicit CredentialSource(Config config) : config_(std::move(config)) {}

  // Checks the files, before any other call. Runs no plugin.
  absl::Status Load();

  absl::StatusOr<std::shared_ptr<const Credentials>> Get(absl::Time now, const Deadline& deadline);

  // The server answered 401 to `refused`, so the next Get looks for newer ones.
  void Refuse(const std::shared_ptr<const Credentials>& refused);

 private:
  absl::StatusOr<Credentials> Renew(absl::Time now, const Deadline& deadline);

  const Config config_;

  // Used by the one thread that is renewing, without the lock.
  Credentials from_files_;
  ExecCredential from_plugin_{.expiry = absl::InfinitePast()};

  std::mutex mutex_;
  std::condition_variable renewed_;
  bool renewing_ = false;
  bool refused_ = false;
  std::shared_ptr<const Credentials> current_;
  absl::Time renew_at_ = absl::InfinitePast();
};

}  // namespace plimsoll::kube
