#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "absl/synchronization/notification.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "cmd/provider/image.h"
#include "cmd/provider/kubelets.h"
#include "cmd/provider/retry.h"
#include "kube/client/client.h"

namespace plimsoll::provider {

// Until destroyed, registers each machine that boots and deregisters each that is deleted. Like a
// kubelet, it does not bring back a Node that someone else deletes.
class Registrar {
 public:
  // Notes the cloud's machines, so that none can be deleted unseen. References must outlive it.
  Registrar(kube::Client& client, const cloudprovider::SimulatedCloud& cloud, Image image,
            Warnings& warnings);
  ~Registrar();

  // Begins to write Nodes, and starts their kubelets. Call it once at most.
  void Start();

 private:
  // A machine that has booted, and so may have a Node.
  struct Member {
    std::string group;
    cloudprovider::SimulatedMachine machine;
    bool has_slices = false;  // Its group has.
    bool registered = false;
    bool ready = false;
    bool deleted = false;
    absl::Time due;  // When to write its Node; never, once that is done.
  };

  void Run();
  void Survey(absl::Time now);
  absl::Status Write(Member& member);
  absl::Status Register(Member& member, const Image& image);
  void WriteDueNodes(absl::Time now);

  kube::Client& client_;
  const cloudprovider::SimulatedCloud& cloud_;
  const Image image_;
  Warnings& warnings_;
  std::optional<Kubelets> kubelets_;

  std::map<std::string, Member> members_;  // By name.
  std::optional<uint64_t> surveyed_revision_;
  absl::Time next_boot_ = absl::InfiniteFuture();
  absl::Time next_write_ = absl::InfiniteFuture();
  absl::Notification stopping_;
  std::thread thread_;
};

}  // namespace plimsoll::provider
