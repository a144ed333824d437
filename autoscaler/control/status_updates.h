#pragma once

#include <map>
#include <string>
#include <vector>

#include "autoscaler/actuation/cluster.h"

namespace plimsoll::autoscaler {

// Writes the statuses of buffers and requests, a few in each cycle.
class StatusUpdates {
 public:
  explicit StatusUpdates(Cluster& cluster) : cluster_(cluster) {}

  void BeginCycle();

  // The object with the status that was last written, which the watch may not show yet.
  template <typename T>
  T Latest(const T& stored) {
    const auto written = written_before_.find(KeyOf(stored));
    if (written == written_before_.end()) return stored;
    T latest = stored;
    StatusOf(latest) = StatusOf(std::get<T>(written->second));
    if (latest != stored) written_.insert(*written);
    return latest;
  }

  // Does nothing if the two are equal.
  template <typename T>
  void Write(const T& latest, const T& wanted) {
    if (latest != wanted) Write(KeyOf(wanted), wanted);
  }

  // Whether some write of this cycle was put off, or has failed.
  bool has_more() const { return has_more_; }
  bool has_failed() const { return has_failed_; }

 private:
  static auto& StatusOf(kube::ProvisioningRequest& request) { return request.conditions; }
  static auto& StatusOf(kube::CapacityBuffer& buffer) { return buffer.status; }
  static std::string KeyOf(const kube::ProvisioningRequest& request);
  static std::string KeyOf(const kube::CapacityBuffer& buffer);

  void Write(const std::string& key, const StatusUpdate& object);

  Cluster& cluster_;
  std::map<std::string, StatusUpdate> written_before_;
  std::map<std::string, StatusUpdate> written_;
  int writes_ = 0;
  bool has_more_ = false;
  bool has_failed_ = false;
  absl::StatusCode last_error_ = absl::StatusCode::kOk;
};

}  // namespace plimsoll::autoscaler
