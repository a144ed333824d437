#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "cmd/provider/retry.h"
#include "kube/client/client.h"
#include "kube/client/watch.h"

namespace plimsoll::provider {

// Does for every bound pod what a kubelet would, until destroyed: starts it, and finishes its
// deletion. Thread-safe.
class Kubelets final : private kube::Watcher {
 public:
  // Both must outlive it.
  Kubelets(kube::Client& client, Warnings& warnings);
  ~Kubelets() override;

  // Pods that are bound to a lost node, now or later, are deleted.
  void NodeLost(const std::string& name);
  void NodeJoined(const std::string& name);

 private:
  struct Container {
    std::string name;
    std::string image;
  };
  struct Pod {
    std::string path;
    std::string uid;
    std::string version;
    std::string node;
    bool pending = false;
    bool terminating = false;
    bool finished = false;              // Only finalizers keep it.
    std::vector<Container> containers;  // While pending.
  };

  void BeginList() override;
  void EndList() override {}
  void See(Change change, kube::Field object, const kube::Document& document) override;

  // These need `mutex_` held.
  bool MustEnd(const Pod& pod) const { return pod.terminating || lost_nodes_.contains(pod.node); }
  bool NeedsWork(const Pod& pod) const { return !pod.finished && (pod.pending || MustEnd(pod)); }
  void Schedule(const Pod& pod, absl::Time when);

  static kube::Call StartCall(const Pod& pod);
  static kube::Call FinishCall(const Pod& pod);
  void Work();

  kube::Client& client_;
  Warnings& warnings_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::map<std::string, Pod> pods_;  // By path.
  std::set<std::string> lost_nodes_;
  std::set<std::pair<absl::Time, std::string>> due_;  // When to look at which path.

  std::vector<std::thread> workers_;
  kube::Watch watch_;  // Last, since it calls See at once.
};

}  // namespace plimsoll::provider
