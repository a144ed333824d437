#include "cmd/provider/kubelets.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "kube/client/encode.h"

namespace plimsoll::provider {
namespace {

using Json = nlohmann::json;

constexpr int kWorkers = 8;

}  // namespace

Kubelets::Kubelets(kube::Client& client, Warnings& warnings)
    : client_(client),
      warnings_(warnings),
      watch_(client, {.path = "/api/v1/pods", .kind = "Pod", .field_selector = "spec.nodeName!="},
             *this) {
  for (int i = 0; i < kWorkers; ++i) workers_.emplace_back([this] { Work(); });
}

Kubelets::~Kubelets() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Kubelets::NodeLost(const std::string& name) {
  const std::lock_guard lock(mutex_);
  lost_nodes_.insert(name);
  for (const auto& [path, pod] : pods_) {
    if (pod.node == name) Schedule(pod, absl::Now());
  }
}

void Kubelets::NodeJoined(const std::string& name) {
  const std::lock_guard lock(mutex_);
  lost_nodes_.erase(name);
}

void Kubelets::BeginList() {
  const std::lock_guard lock(mutex_);
  pods_.clear();
  due_.clear();
}

void Kubelets::See(Change change, kube::Field object, const kube::Document& /*document*/) {
  const kube::Field meta = object["metadata"];
  Pod pod{.path = absl::StrCat("/api/v1/namespaces/", kube::Escape(meta["namespace"].Text()),
                               "/pods/", kube::Escape(meta["name"].Text())),
          .uid = meta["uid"].String(),
          .version = meta["resourceVersion"].String(),
          .node = object["spec"]["nodeName"].String(),
          .pending = object["status"]["phase"].Text() == "Pending",
          .terminating = static_cast<bool>(meta["deletionTimestamp"]),
          .finished = meta["deletionGracePeriodSeconds"].Int64() == 0};
  if (pod.pending) {
    for (const kube::Field container : object["spec"]["containers"].Items()) {
      pod.containers.push_back({container["name"].String(), container["image"].String()});
    }
  }
  const std::lock_guard lock(mutex_);
  if (change == Change::kDeleted) {
    pods_.erase(pod.path);
  } else {
    pods_[pod.path] = pod;
    Schedule(pod, absl::Now());
  }
}

void Kubelets::Schedule(const Pod& pod, absl::Time when) {
  if (!NeedsWork(pod)) return;
  due_.emplace(when, pod.path);
  changed_.notify_one();
}

kube::Call Kubelets::StartCall(const Pod& pod) {
  const std::string now = kube::Timestamp(absl::Now());
  Json status = {{"phase", "Running"}, {"startTime", now}};
  for (const char* type : {"Initialized", "ContainersReady", "Ready"}) {
    status["conditions"].push_back(
        {{"type", type}, {"status", "True"}, {"lastTransitionTime", now}});
  }
  for (const Container& container : pod.containers) {
    status["containerStatuses"].push_back({{"name", container.name},
                                           {"image", container.image},
                                           {"ready", true},
                                           {"started", true},
                                           {"state", {{"running", {{"startedAt", now}}}}}});
  }
  // A strategic merge keeps the scheduler's conditions.
  return {.method = "PATCH",
          .path = pod.path + "/status",
          .body = Json{{"metadata", {{"resourceVersion", pod.version}}}, {"status", status}}.dump(),
          .content_type = "application/strategic-merge-patch+json"};
}

kube::Call Kubelets::FinishCall(const Pod& pod) {
  return {.method = "DELETE",
          .path = pod.path,
          .body = Json{{"gracePeriodSeconds", 0}, {"preconditions", {{"uid", pod.uid}}}}.dump()};
}

void Kubelets::Work() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (due_.empty()) {
      changed_.wait(lock);
      continue;
    }
    if (const absl::Time next = due_.begin()->first; next > absl::Now()) {
      changed_.wait_until(lock, absl::ToChronoTime(next));
      continue;
    }
    const auto found = pods_.find(due_.extract(due_.begin()).value().second);
    if (found == pods_.end() || !NeedsWork(found->second)) continue;
    const Pod pod = found->second;
    const bool ends = MustEnd(pod);

    lock.unlock();
    const absl::Status sent = client_.Send(ends ? FinishCall(pod) : StartCall(pod)).status();
    // After a conflict, the watch brings the pod as it now is.
    const bool settled = sent.ok() || absl::IsNotFound(sent) || absl::IsAborted(sent);
    if (!settled) warnings_.Note(sent);
    lock.lock();
    if (!settled) Schedule(pod, absl::Now() + kRetryInterval);
  }
}

}  // namespace plimsoll::provider
