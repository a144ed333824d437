#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "autoscaler/groups/registry/provider_reading.h"
#include "base/clock.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::autoscaler {

struct ProviderCacheOptions {
  cloudprovider::GroupOptions defaults;
  std::string gpu_label;     // Outranks the provider's.
  int concurrent_reads = 1;  // Of groups. With more than one, the order of calls does not repeat.
  // Any error from an optional call means that it is not offered, but a passing one must not leave
  // a group charged by the wrong template. So an odd error is believed once it has come this often.
  int odd_errors_to_believe = 9;
};

// What the provider last said. A read that fails leaves the one before standing, so a group's
// charge never falls for want of an answer, and it holds up no other group.
class ProviderCache {
 public:
  struct Entry {
    // Why the group cannot be resized as things stand.
    absl::Status fault() const;
    bool IsListed() const { return !absl::IsNotFound(listing_error); }

    GroupReading reading;
    bool has_target = false;  // It has been read, and not long ago.
    // The target and the instances are from no earlier than this.
    absl::Time read_at = absl::InfinitePast();
    absl::Time listed_at;
    absl::Status listing_error;
    absl::Status size_error;
    absl::Status description_error;
    std::vector<std::string> warnings;

    absl::Time target_read_at = absl::InfinitePast();
    absl::Time described_at = absl::InfinitePast();
    absl::Time skipped_until = absl::InfinitePast();
    int odd_errors = 0;
    std::optional<kube::Node> member;  // To ask the price of, should the template have none.
    absl::Time deletable_at = absl::InfinitePast();  // When it last had no `cannot_delete`.
    bool at_rest = false;                            // Its target, instances and ready Nodes agree.
    bool instances_skipped = false;                  // By the last ReadAll.
  };

  // The provider and the clock must outlive it.
  ProviderCache(cloudprovider::CloudProvider& provider, const Clock& clock,
                ProviderCacheOptions options);

  // Fails only if the provider as a whole does.
  absl::Status ReadAll();
  // While it is set, ReadAll seldom lists the instances of a group that is at rest.
  void SetIdle(bool idle) { idle_ = idle; }
  void SetAtRest(const std::string& group, bool at_rest) { entries_.at(group).at_rest = at_rest; }
  // Lists those that the last ReadAll skipped.
  void ReadSkipped();
  // These read one group now, however recent its reading is.
  void ReadSize(const std::string& group);
  void ReadTemplate(const std::string& group);
  // The next ReadAll reads the group even if it is slow.
  void Expire(const std::string& group) { entries_.at(group).skipped_until = absl::InfinitePast(); }
  // Keeps a group that an earlier process knew, as one that has dropped off the list.
  void Remember(const std::string& group, absl::Time last_listed);
  // Some plugins know prices only for machines that exist.
  void SetMember(const std::string& group, const kube::Node* member);

  // Asks NodeGroupForNode about those of the nodes for which it has no recent answer.
  Claims ClaimsFor(const std::vector<const kube::Node*>& nodes, absl::Duration settle_time);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  const std::string& gpu_label() const { return gpu_label_; }
  const cloudprovider::GroupOptions& defaults() const { return options_.defaults; }
  // Those that are not about one group.
  std::vector<std::string> warnings() const;
  // Whether a reading has changed, or a claim has expired, since the last call.
  bool TakeChanged();

 private:
  struct Claim {
    std::string provider_id;
    std::string group;  // Empty if it is not the cloud's.
    absl::Time expires;
  };

  ProviderReader Reader() const { return {provider_, options_.defaults, clock_.Now()}; }
  absl::Status ReadGpuLabel();
  void ReadEach(const std::vector<Entry*>& entries);
  absl::Duration Read(Entry& entry);
  void ReadSize(Entry& entry);
  void ForgetSize(Entry& entry);
  void ReadTemplate(Entry& entry);
  void Describe(Entry& entry);
  template <typename T, typename Ask>
  absl::Status ReadOptional(Entry& entry, std::optional<T>& value, Ask ask);
  template <typename T>
  void Update(T& stored, T value);

  cloudprovider::CloudProvider& provider_;
  const Clock& clock_;
  const ProviderCacheOptions options_;
  std::map<std::string, Entry> entries_;
  std::string gpu_label_;
  int gpu_label_tries_left_;
  int threads_ = 1;
  bool idle_ = false;
  std::vector<std::string> gpu_label_warnings_;
  std::vector<std::string> listing_warnings_;
  std::vector<std::string> claim_warnings_;

  std::map<std::string, Claim> claims_;
  bool indiscriminate_ = false;
  absl::Time claims_expire_ = absl::InfiniteFuture();
  std::atomic<bool> changed_ = true;
};

}  // namespace plimsoll::autoscaler
