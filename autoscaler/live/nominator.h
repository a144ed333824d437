#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "autoscaler/actuation/cluster.h"
#include "kube/client/client.h"

namespace plimsoll::autoscaler {

// Sets the nominatedNodeName of a pod that has no node, if `may_write` allows it, given the one
// that it has. An empty `node` clears it. OK if the pod is gone.
absl::Status WriteNomination(kube::Client& client, kube::Lane lane, const kube::ObjectMeta& pod,
                             const std::string& node,
                             absl::FunctionRef<bool(const std::string&)> may_write);

// Keeps pods nominated to their nodes, from threads of its own. kube-scheduler clears a nomination
// each time that it fails to place the pod, which it does until the node is ready. Thread-safe.
class Nominator {
 public:
  // `client` must outlive it. It writes only while `leads`. Both functions are called on any
  // thread.
  Nominator(kube::Client& client, std::function<bool()> leads, EventRecorder record);
  ~Nominator() { Stop(); }

  // As Cluster::Steer. They are written in this order.
  void Set(const std::vector<Nomination>& nominations);
  // Call with each pod that a watch shows to have changed.
  void See(const kube::Pod& pod);
  // Ends all writing, for good.
  void Stop();

 private:
  struct Target {
    kube::ObjectMeta pod;           // Its namespace, name and uid.
    std::string node;               // Empty once the nomination is to be withdrawn.
    std::vector<std::string> ours;  // Each node that it has been steered to.
    size_t rank = 0;                // Its place in the last list.
    bool queued = false;
    bool writing = false;
  };

  void Work();

  // These need the lock.
  void Enqueue(const std::string& key, Target& target);
  std::optional<Event> NoteOutcome(const absl::Status& status);

  kube::Client& client_;
  const std::function<bool()> leads_;
  const EventRecorder record_;

  std::mutex mutex_;
  std::condition_variable wake_;
  absl::flat_hash_map<std::string, Target> targets_;  // By qualified name.
  std::set<std::pair<size_t, std::string>> queue_;    // By rank.
  std::vector<std::thread> workers_;
  absl::Duration forbidden_until_ = -absl::InfiniteDuration();  // By Uptime.
  bool told_forbidden_ = false;
  bool failing_ = false;
  bool stopped_ = false;
};

}  // namespace plimsoll::autoscaler
