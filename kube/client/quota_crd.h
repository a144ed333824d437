// What can be learnt of the CapacityQuota CRD without the right to read it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/client/client.h"
#include "kube/document/field.h"
#include "plimsoll/kube/capacity_quota.h"

namespace plimsoll::kube {

struct QuotaEndpoint {
  std::string path;         // Empty if quotas are not served.
  bool can_create = false;  // Not while the CRD is being deleted.
};

absl::StatusOr<QuotaEndpoint> DiscoverQuotas(Client& client, absl::Duration timeout);

// Which of Plimsoll's fields the installed CRD stores, by the server's OpenAPI document.
enum class QuotaCrd : uint8_t { kUpstream, kWithoutPrices, kWithoutDevices, kCurrent };
absl::StatusOr<QuotaCrd> FindQuotaCrd(Client& client, const std::string& api_version, Lane lane);

// Decodes the API server's quotas, with the limits that the CRD has pruned from them. Not
// thread-safe.
class LiveQuotaDecoder {
 public:
  // `warn` is told once for each generation of a quota that differs from its annotation.
  LiveQuotaDecoder(Client& client, std::function<void(const std::string&)> warn);

  CapacityQuota operator()(Field object);

 private:
  struct Verdict {
    std::string uid;
    int64_t generation = 0;
    bool pruned = false;
    std::string warning;
  };

  QuotaCrd InstalledCrd(const std::string& api_version);

  Client& client_;
  std::function<void(const std::string&)> warn_;
  std::map<std::string, Verdict> verdicts_;  // By name.
  QuotaCrd crd_ = QuotaCrd::kUpstream;
  absl::Duration ask_again_at_ = -absl::InfiniteDuration();
};

}  // namespace plimsoll::kube
