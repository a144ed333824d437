#include "autoscaler/quotastatus/quota_status.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/time/clock.h"
#include "autoscaler/quotastatus/quota_audit.h"
#include "autoscaler/quotastatus/quota_queue.h"
#include "autoscaler/quotastatus/quota_usage.h"
#include "autoscaler/quotastatus/quota_wire.h"
#include "kube/client/quota_crd.h"
#include "quota/amount.h"

namespace plimsoll::autoscaler {
namespace {

using Line = QuotaQueue::Line;
using Lock = std::unique_lock<std::mutex>;

constexpr size_t kMaxUnseenWrites = 16;
constexpr absl::Duration kComplaintInterval = absl::Seconds(30);

// The watch lags behind our writes. Taking what it shows for what is stored would repeat them.
struct Entry {
  const QuotaStatus& stored() const { return unseen.empty() ? quota.status : unseen.back(); }

  // Returns whether someone else has written the status.
  bool See(const QuotaStatus& status) {
    if (status == quota.status) return false;
    quota.status = status;
    const auto ours = std::find(unseen.begin(), unseen.end(), status);
    const bool foreign = ours == unseen.end();
    unseen.erase(unseen.begin(), foreign ? ours : ours + 1);
    unseen.shrink_to_fit();
    return foreign;
  }

  kube::CapacityQuota quota;        // As the watch last showed it.
  std::vector<QuotaStatus> unseen;  // What we have sent since, oldest first.
};

bool IsOnDevices(const kube::ResourceList::value_type& entry) {
  return entry.first.starts_with(kube::kDraDevices);
}

// Only a cycle knows prices and devices.
bool NeedsCycle(const kube::CapacityQuota& quota) {
  return quota.soft.contains(kube::kPricePerHour) || quota.hard.contains(kube::kPricePerHour) ||
         absl::c_any_of(quota.soft, IsOnDevices) || absl::c_any_of(quota.hard, IsOnDevices);
}

auto SpecOf(const kube::CapacityQuota& quota) {
  return std::tie(quota.meta.generation, quota.api_version, quota.selector, quota.soft, quota.hard,
                  quota.exempt, quota.problem);
}

}  // namespace

class QuotaStatusController::Impl {
 public:
  Impl(kube::Client& client, QuotaStatusOptions options)
      : client_(client),
        sync_period_(options.sync_period > absl::ZeroDuration() ? options.sync_period
                                                                : absl::InfiniteDuration()),
        usage_(std::move(options.tracker),
               [this](const std::string& name) { Enqueue(name, Line::kEvent); }),
        next_sync_(absl::Now() + sync_period_) {
    for (int i = 0; i < options.workers; ++i) workers_.emplace_back([this] { Work(); });
  }

  ~Impl() {
    Lock lock(mutex_);
    ending_ = true;
    if (calls_ > 0) client_.Cancel(kube::Lane::kStatus);
    lock.unlock();
    wake_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  void ReplaceNodes(const std::vector<kube::Node>& nodes) {
    const Lock lock(mutex_);
    usage_.ReplaceNodes(nodes);
    nodes_listed_ = true;
    Recount();
  }

  void PutNode(const kube::Node& node) {
    const Lock lock(mutex_);
    usage_.PutNode(node);
  }

  void DeleteNode(const std::string& name) {
    const Lock lock(mutex_);
    usage_.DeleteNode(name);
  }

  void ReplaceQuotas(const std::vector<kube::CapacityQuota>& quotas) {
    const Lock lock(mutex_);
    quotas_.clear();
    for (const kube::CapacityQuota& quota : quotas) quotas_[quota.meta.name].quota = quota;
    crd_check_due_ = true;
    audit_.Relist();
    Recount();
  }

  void PutQuota(const kube::CapacityQuota& quota) {
    const Lock lock(mutex_);
    const auto [found, is_new] = quotas_.try_emplace(quota.meta.name);
    Entry& entry = found->second;
    const bool same_object = !is_new && entry.quota.meta.uid == quota.meta.uid;
    if (!same_object) entry.unseen.clear();
    const bool foreign_write = entry.See(quota.status);
    const bool edited = !same_object || SpecOf(entry.quota) != SpecOf(quota);
    if (edited) {
      entry.quota = quota;
      usage_.tracker().SetQuota(quota);
      audit_.Forget(quota.meta.name);
      // If a hard limit was stored, the CRD has been upgraded.
      crd_check_due_ |= (crd_ == Crd::kUpstream && !quota.hard.empty()) ||
                        (crd_ != Crd::kCurrent && NeedsCycle(quota));
    }
    if (edited || foreign_write) Enqueue(quota.meta.name, Line::kEvent);
  }

  void DeleteQuota(const std::string& name) {
    const Lock lock(mutex_);
    quotas_.erase(name);
    audit_.Forget(name);
    usage_.tracker().RemoveQuota(name);
  }

  void SetGroups(const LoopStatus& status) {
    const Lock lock(mutex_);
    const bool repriced = usage_.SetPriceLists(status.price_lists);
    const bool reclassed = usage_.SetDevices(status.devices);
    if (!status.same_groups) usage_.SetGroups(status.groups);
    const bool first = !std::exchange(groups_known_, true);
    if (usage_.SetGpuLabel(status.gpu_label) || first || repriced || reclassed) Recount();
    if (nodes_listed_ && audit_.IsDue(status.time)) Audit(status);
  }

  void SetLeading(bool leading) {
    const Lock lock(mutex_);
    leading_ = leading;
    EnqueueAll();
  }

  std::vector<Usage> Usages() {
    const Lock lock(mutex_);
    std::vector<Usage> usages;
    if (!nodes_listed_) return usages;
    usages.reserve(quotas_.size());
    for (const auto& [name, entry] : quotas_) {
      QuotaStatus counted = Counted(name);
      if (!groups_known_) counted.used.erase(kube::kPricePerHour);
      const bool unpriced =
          groups_known_ && absl::c_any_of(counted.conditions, [](const kube::Condition& condition) {
            return condition.reason == quota::kPriceUnknown;
          });
      usages.push_back({name, std::move(counted.used), std::move(counted.upcoming),
                        entry.quota.soft, entry.quota.hard, unpriced});
    }
    return usages;
  }

 private:
  using Crd = kube::QuotaCrd;

  bool writing() const { return leading_ && nodes_listed_; }

  QuotaStatus Counted(const std::string& name) {
    return usage_.tracker().StatusOf(name).value_or(QuotaStatus());
  }

  void Enqueue(const std::string& name, Line line) {
    if (!writing()) return;
    queue_.Add(name, line);
    wake_.notify_one();
  }

  void EnqueueAll() {
    for (const auto& [name, entry] : quotas_) Enqueue(name, Line::kSweep);
  }

  void Recount() {
    usage_.Restart();
    for (const auto& [name, entry] : quotas_) usage_.tracker().SetQuota(entry.quota);
    EnqueueAll();
  }

  void Audit(const LoopStatus& status) {
    QuotaScope scope{.gpu_label = status.gpu_label, .devices = status.devices};
    for (const auto& [name, entry] : quotas_) scope.quotas.push_back(&entry.quota);
    for (const LoopStatus::Group& group : status.groups) scope.groups.push_back(&group.spec);
    for (const auto& [name, node] : usage_.nodes()) scope.nodes.push_back(&node);
    for (const std::string& name : audit_.Run(scope, status.time)) Enqueue(name, Line::kSweep);
  }

  void Work() {
    Lock lock(mutex_);
    while (!ending_) {
      const absl::Time now = absl::Now();
      if (now >= next_sync_) {
        crd_check_due_ = true;
        Recount();
        next_sync_ = absl::Now() + sync_period_;
      }
      if (!writing()) {
        Wait(lock, next_sync_);
      } else if (crd_check_due_ && !checking_crd_ && !quotas_.empty()) {
        CheckCrd(lock);
      } else if (const auto name = crd_ ? queue_.Take(now) : std::nullopt) {
        Reconcile(*name, lock);
      } else {
        Wait(lock, std::min(next_sync_, queue_.NextRetry()));
      }
    }
  }

  void Wait(Lock& lock, absl::Time until) {
    // An endless wait would overflow the condition variable's clock.
    wake_.wait_for(lock, absl::ToChronoNanoseconds(std::min(until - absl::Now(), absl::Hours(1))));
  }

  template <typename Call>
  auto Unlocked(Lock& lock, Call call) {
    wake_.notify_one();  // More may have come due along with this.
    ++calls_;
    lock.unlock();
    auto answer = call();
    lock.lock();
    --calls_;
    return answer;
  }

  void CheckCrd(Lock& lock) {
    const std::string api_version = quotas_.begin()->second.quota.api_version;
    crd_check_due_ = false;
    checking_crd_ = true;
    const auto found = Unlocked(
        lock, [&] { return kube::FindQuotaCrd(client_, api_version, kube::Lane::kStatus); });
    checking_crd_ = false;
    if (!found.ok()) {
      Complain("Cannot tell which CapacityQuota CRD is installed", found.status());
      if (crd_) return;
    }
    // In doubt `upcoming` is sent, since a server that does not know it drops it.
    const Crd crd = found.value_or(Crd::kCurrent);
    if (std::exchange(crd_, crd) == crd) return;
    if (crd == Crd::kUpstream) {
      spdlog::warn(
          "The CapacityQuota CRD is Cluster Autoscaler's, which cannot store spec.limits.hard, "
          "spec.limits.soft or status.upcoming. Those limits are enforced only where a quota's "
          "last-applied annotation shows them. To store them, apply deploy/crd.yaml");
    }
    EnqueueAll();
  }

  void Reconcile(const std::string& name, Lock& lock) {
    const std::optional<kube::Call> patch = PrepareWrite(name);
    const absl::Status outcome =
        patch ? Unlocked(lock, [&] { return client_.Send(*patch).status(); }) : absl::OkStatus();
    if (outcome.ok()) {
      queue_.Finish(name);
      return;
    }
    // If it took effect after all, the watch will say so.
    if (const auto found = quotas_.find(name); found != quotas_.end()) {
      if (!found->second.unseen.empty()) found->second.unseen.pop_back();
    }
    queue_.Retry(name, absl::Now());
    wake_.notify_one();
    // The quota was most likely deleted.
    if (!absl::IsNotFound(outcome)) Complain("Cannot write a CapacityQuota's status", outcome);
  }

  // Nothing, if the stored status is right.
  std::optional<kube::Call> PrepareWrite(const std::string& name) {
    const auto found = quotas_.find(name);
    if (found == quotas_.end()) return std::nullopt;
    Entry& entry = found->second;
    QuotaStatus wanted = MergeStatus(Counted(name), entry.stored(), absl::Now());
    audit_.Apply(name, wanted.conditions, absl::Now());
    // Until the first cycle, the last leader knew better.
    if (!groups_known_ && NeedsCycle(entry.quota)) return std::nullopt;
    if (!groups_known_) wanted.upcoming = entry.stored().upcoming;
    if (crd_ == Crd::kUpstream) wanted.upcoming.clear();
    for (kube::ResourceList* usage : {&wanted.used, &wanted.upcoming}) {
      if (crd_ < Crd::kWithoutDevices) usage->erase(kube::kPricePerHour);
      if (crd_ < Crd::kCurrent) std::erase_if(*usage, IsOnDevices);
    }
    if (wanted == entry.stored()) return std::nullopt;

    kube::Call patch = StatusPatch(entry.quota, entry.stored(), wanted);
    if (entry.unseen.size() == kMaxUnseenWrites) entry.unseen.erase(entry.unseen.begin());
    entry.unseen.push_back(std::move(wanted));
    return patch;
  }

  // What fails for one quota tends to fail for all, so most of it is left out of the log.
  void Complain(const char* what, const absl::Status& why) {
    const absl::Time now = absl::Now();
    if (ending_ || now < quiet_until_) return;
    quiet_until_ = now + kComplaintInterval;
    spdlog::warn("{}, and will try again: {}", what, std::string(why.message()));
  }

  kube::Client& client_;
  const absl::Duration sync_period_;

  std::mutex mutex_;
  std::condition_variable wake_;
  QuotaUsage usage_;
  QuotaAudit audit_;
  std::map<std::string, Entry> quotas_;
  QuotaQueue queue_;
  absl::Time next_sync_;
  absl::Time quiet_until_ = absl::InfinitePast();
  std::optional<Crd> crd_;
  int calls_ = 0;  // In flight.
  bool crd_check_due_ = true;
  bool checking_crd_ = false;
  bool nodes_listed_ = false;
  bool groups_known_ = false;
  bool leading_ = false;
  bool ending_ = false;

  std::vector<std::thread> workers_;
};

QuotaStatusController::QuotaStatusController(kube::Client& client, QuotaStatusOptions options)
    : impl_(std::make_unique<Impl>(client, std::move(options))) {}

QuotaStatusController::~QuotaStatusController() = default;

void QuotaStatusController::ReplaceNodes(const std::vector<kube::Node>& nodes) {
  impl_->ReplaceNodes(nodes);
}

void QuotaStatusController::PutNode(const kube::Node& node) { impl_->PutNode(node); }

void QuotaStatusController::DeleteNode(const std::string& name) { impl_->DeleteNode(name); }

void QuotaStatusController::ReplaceQuotas(const std::vector<kube::CapacityQuota>& quotas) {
  impl_->ReplaceQuotas(quotas);
}

void QuotaStatusController::PutQuota(const kube::CapacityQuota& quota) { impl_->PutQuota(quota); }

void QuotaStatusController::DeleteQuota(const std::string& name) { impl_->DeleteQuota(name); }

void QuotaStatusController::SetGroups(const LoopStatus& status) { impl_->SetGroups(status); }

void QuotaStatusController::StartWriting() { impl_->SetLeading(true); }

void QuotaStatusController::StopWriting() { impl_->SetLeading(false); }

std::vector<QuotaStatusController::Usage> QuotaStatusController::Usages() const {
  return impl_->Usages();
}

}  // namespace plimsoll::autoscaler
