#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "autoscaler/control/status.h"
#include "kube/client/client.h"

namespace plimsoll::autoscaler {

// Writes each DisruptionPolicy's status, from a thread of its own. Thread-safe.
class PolicyStatusWriter {
 public:
  explicit PolicyStatusWriter(kube::Client& client);
  ~PolicyStatusWriter();

  // After each of the leader's cycles. What has not been written of the last is dropped, so a write
  // that failed is tried again, and an empty list stops the writing.
  void Publish(const std::vector<RollStatus>& rolls);

 private:
  using Status = kube::DisruptionPolicy::Status;

  struct Write {
    kube::ObjectMeta policy;
    Status status;
  };

  void Run();

  kube::Client& client_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, Write> due_;  // By uid.
  std::map<std::string, Status>
      sent_;               // By uid, since the last cycle. The watch may not show them yet.
  std::string last_sent_;  // So that policies take turns.
  bool sending_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace plimsoll::autoscaler
