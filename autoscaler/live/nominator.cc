#include "autoscaler/live/nominator.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/lookup.h"
#include "kube/client/update.h"

namespace plimsoll::autoscaler {
namespace {

using nlohmann::json;

// A node's pods must be nominated in the few seconds before it is ready, so the writes have no rate
// limit. This many at once is a small share of what an API server admits.
constexpr size_t kWorkers = 32;
constexpr int kTries = 3;
constexpr absl::Duration kTimeout = absl::Seconds(10);
constexpr absl::Duration kRetryForbidden = absl::Minutes(10);

}  // namespace

// Cluster Autoscaler's RBAC allows an update of a pod's status, and no patch. It allows no get of a
// pod either, so the pod is read as a list of one.
absl::Status WriteNomination(kube::Client& client, kube::Lane lane, const kube::ObjectMeta& pod,
                             const std::string& node,
                             absl::FunctionRef<bool(const std::string&)> may_write) {
  const std::string pods =
      absl::StrCat("/api/v1/namespaces/", kube::Escape(pod.namespace_name), "/pods");
  const std::string name = kube::Escape(pod.name);
  const auto nominate = [&](const absl::StatusOr<std::string>& text) -> kube::Write {
    if (!text.ok()) return text.status();
    json list = json::parse(*text, nullptr, /*allow_exceptions=*/false);
    if (!list.is_object() || !list["items"].is_array() || list["items"].empty())
      return std::nullopt;
    json& stored = list["items"][0];
    if (!stored.is_object() || !stored["status"].is_object() ||
        stored["spec"].contains("nodeName") || stored["metadata"].value("uid", "") != pod.uid)
      return std::nullopt;
    const std::string current = stored["status"].value("nominatedNodeName", "");
    if (current == node || !may_write(current)) return std::nullopt;
    stored["status"]["nominatedNodeName"] = node;
    // Often the larger half, and the server keeps its own.
    stored["metadata"].erase("managedFields");
    return kube::Call{.method = "PUT",
                      .path = absl::StrCat(pods, "/", name, "/status"),
                      .body = stored.dump(),
                      .lane = lane,
                      .timeout = kTimeout};
  };
  // The server's cache will do for steering, which is soon tried again.
  const kube::Call read = {
      .path = absl::StrCat(pods, "?fieldSelector=metadata.name%3D", name,
                           lane == kube::Lane::kSteering ? "&resourceVersion=0" : ""),
      .lane = lane,
      .timeout = kTimeout};
  const absl::Status status = kube::ReadModifyWrite(client, read, kTries, nominate);
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

Nominator::Nominator(kube::Client& client, std::function<bool()> leads, EventRecorder record)
    : client_(client), leads_(std::move(leads)), record_(std::move(record)) {}

void Nominator::Stop() {
  std::vector<std::thread> workers;
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    workers.swap(workers_);
  }
  if (workers.empty()) return;
  client_.Cancel(kube::Lane::kSteering);
  wake_.notify_all();
  for (std::thread& worker : workers) worker.join();
}

void Nominator::Enqueue(const std::string& key, Target& target) {
  target.queued = true;
  if (stopped_ || target.writing) return;
  queue_.emplace(target.rank, key);
  if (workers_.size() < kWorkers) workers_.emplace_back([this] { Work(); });
  wake_.notify_one();
}

void Nominator::Set(const std::vector<Nomination>& nominations) {
  const std::lock_guard lock(mutex_);
  if (Uptime() < forbidden_until_) return;
  queue_.clear();
  absl::flat_hash_set<std::string> wanted;
  for (const auto& [pod, node] : nominations) {
    const std::string& key = *wanted.insert(kube::QualifiedName(pod->meta)).first;
    Target& target = targets_[key];
    target.pod.namespace_name = pod->meta.namespace_name;
    target.pod.name = pod->meta.name;
    target.pod.uid = pod->meta.uid;
    target.rank = wanted.size();
    if (!absl::c_linear_search(target.ours, node)) target.ours.push_back(node);
    if (std::exchange(target.node, node) != node || pod->nominated_node_name != node ||
        target.queued)
      Enqueue(key, target);
  }
  for (auto& [key, target] : targets_) {
    if (wanted.contains(key)) continue;
    target.node.clear();
    target.rank = wanted.size() + 1;
    Enqueue(key, target);
  }
}

void Nominator::See(const kube::Pod& pod) {
  const std::lock_guard lock(mutex_);
  if (targets_.empty()) return;
  const std::string key = kube::QualifiedName(pod.meta);
  Target* target = FindOrNull(targets_, key);
  if (target == nullptr) return;
  if (!kube::IsPending(pod)) {
    targets_.erase(key);
  } else if (pod.nominated_node_name.empty() && !target->node.empty()) {
    Enqueue(key, *target);
  }
}

// A conflict is the scheduler at work, and its write brings the pod back through See.
std::optional<Event> Nominator::NoteOutcome(const absl::Status& status) {
  if (absl::IsAborted(status) || absl::IsCancelled(status)) return std::nullopt;
  const bool forbidden = absl::IsPermissionDenied(status);
  if (forbidden) {
    forbidden_until_ = Uptime() + kRetryForbidden;
    targets_.clear();
  }
  if (status.ok()) failing_ = false;
  if (status.ok() || std::exchange(forbidden ? told_forbidden_ : failing_, true))
    return std::nullopt;
  return Event{.reason = "SteeringFailed",
               .message = absl::StrCat(
                   "pods are not steered to the nodes that were bought for them, so more nodes "
                   "may be needed: ",
                   status.message(),
                   forbidden ? ". Grant update on pods/status, or pass --steer-pods=false" : ""),
               .warning = true};
}

void Nominator::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopped_ || !queue_.empty(); });
    if (stopped_) return;
    const std::string key = std::move(queue_.extract(queue_.begin()).value().second);
    Target* target = FindOrNull(targets_, key);
    if (target == nullptr || target->writing || !std::exchange(target->queued, false)) continue;
    target->writing = true;
    const Target job = *target;

    lock.unlock();

    const auto may_write = [&](const std::string& current) {
      return leads_() && (current.empty() || absl::c_linear_search(job.ours, current));
    };
    const absl::Status status =
        leads_() ? WriteNomination(client_, kube::Lane::kSteering, job.pod, job.node, may_write)
                 : absl::CancelledError();
    lock.lock();

    target = FindOrNull(targets_, key);
    if (target == nullptr) continue;
    target->writing = false;
    if (target->queued) {
      queue_.emplace(target->rank, key);
    } else if (target->node.empty() && status.ok()) {
      targets_.erase(key);
    }
    if (std::optional<Event> event = NoteOutcome(status)) {
      lock.unlock();
      record_(*std::move(event));
      lock.lock();
    }
  }
}

}  // namespace plimsoll::autoscaler
