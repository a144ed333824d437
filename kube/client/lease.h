#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "kube/client/client.h"

namespace plimsoll::kube {

struct LeaseOptions {
  std::string namespace_name = "kube-system";
  std::string name = "cluster-autoscaler";
  bool elect =
      true;  // Otherwise this process always leads, and the Lease holds only the annotation.
  absl::Duration duration = absl::Seconds(15);
  absl::Duration renew_deadline = absl::Seconds(10);
  absl::Duration retry_period = absl::Seconds(2);
};

// Leader election as client-go does it, and an annotation on the Lease. Thread-safe.
class Lease {
 public:
  // Starts to campaign. `client` must outlive it.
  Lease(Client& client, LeaseOptions options);
  // Gives the Lease up, so that another can lead at once.
  ~Lease();

  // 0 unless this process leads. It differs for each unbroken spell of leading.
  uint64_t term() const;
  // Why the last try to take or renew the Lease failed.
  absl::Status trouble() const;

  absl::StatusOr<std::string> ReadAnnotation(const std::string& key);
  // Fails unless the value is `expected`, which is empty for none, or if `as_holder` and another
  // process holds the Lease.
  absl::Status SwapAnnotation(const std::string& key, const std::string& expected,
                              const std::string& value, bool as_holder);

 private:
  void Campaign();
  absl::Status TakeOrRenew();

  Client& client_;
  const LeaseOptions options_;
  const std::string collection_;
  const std::string identity_;

  // Clocks differ, so another's hold runs from when its record was last seen to change.
  std::string seen_record_;
  // By Uptime, as is `leads_until_`: setting the clock must not end a hold.
  absl::Duration seen_at_;

  mutable std::mutex mutex_;
  absl::Duration leads_until_ = -absl::InfiniteDuration();
  uint64_t term_ = 0;
  absl::Status trouble_;

  absl::Notification stopping_;
  std::thread thread_;
};

}  // namespace plimsoll::kube
