#pragma once

#include <atomic>

#include "absl/status/status.h"
#include "autoscaler/actuation/options.h"
#include "autoscaler/quotastatus/quota_status.h"
#include "autoscaler/reporting/reporter.h"
#include "kube/client/client.h"
#include "kube/client/collections.h"
#include "kube/client/lease.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::autoscaler {

// What a live run has beyond the loop's own options.
// Which of a live cluster's ProvisioningRequests and CapacityBuffers are served.
struct BatchFlags {
  bool provisioning_requests = false;
  bool buffer_status = false;
  bool buffer_pods = false;
};

kube::Interest InterestOf(const LoopOptions& loop, const BatchFlags& batch);

struct ServiceOptions {
  BatchFlags batch;
  kube::LeaseOptions lease;
  QuotaStatusOptions quota_status;
  ReporterOptions reporter;
  bool dry_run = false;
};

// Is the cluster's autoscaler, whenever it holds the Lease, until `stop` is set. No failure of the
// API server or the cloud ends it. It fails only if it cannot start.
absl::Status Serve(kube::Client& client, cloudprovider::CloudProvider& cloud, LoopOptions loop,
                   ServiceOptions options, const std::atomic<bool>& stop);

}  // namespace plimsoll::autoscaler
