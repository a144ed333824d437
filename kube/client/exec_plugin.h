#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/client/deadline.h"
#include "kube/client/kubeconfig.h"

namespace plimsoll::kube {

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  absl::Time expiry = absl::InfiniteFuture();
};

// Whether the plugin is given the terminal, to ask a person.
bool IsInteractive(const ExecConfig& exec);

// Whether to go on waiting for a plugin. A person at a terminal has no deadline.
absl::Status MayWait(const Deadline& deadline, bool interactive);

// Runs a credential plugin, with no shell. One that fails is Unauthenticated, and its output is
// never quoted. It is killed once MayWait fails.
absl::StatusOr<ExecCredential> RunExecPlugin(const ExecConfig& exec, const ClusterConfig& cluster,
                                             const std::string& authority_pem,
                                             const Deadline& deadline);

}  // namespace plimsoll::kube
