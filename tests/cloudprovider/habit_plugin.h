// A plugin with nothing to find in it, to which a test gives one habit on the wire.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cloudprovider/check/check.h"
#include "cloudprovider/grpc/channel.h"
#include "cloudprovider/grpc/messages.h"
#include "cloudprovider/simulated/simulated_cloud.h"
#include "plimsoll/cloudprovider/plugin_server.h"
#include "tests/cloudprovider/raw_peer.h"

namespace plimsoll::testing {

namespace check = cloudprovider::check;
namespace pb = cloudprovider::pb;

using Names = std::set<std::string>;
using Texts = std::vector<std::string>;
using Reply = absl::StatusOr<std::string>;

// Time passes only when someone sleeps.
class ManualClock final : public Clock {
 public:
  absl::Time Now() const override;
  void SleepUntil(absl::Time wake) override;
  void Advance(absl::Duration span) { SleepUntil(Now() + span); }

 private:
  mutable std::mutex mutex_;
  absl::Time now_ = absl::FromUnixSeconds(1'000'000'000);
};

template <typename Message>
Message Parsed(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) message.Clear();
  return message;
}

// A simulated cloud with the group "a" of the Nodes a-1 and a-2, and the empty group "b". Each
// takes 5 instances, which boot in a minute.
class HabitPlugin {
 public:
  using Handler = std::function<Reply(const std::string& request)>;

  HabitPlugin();

  // What the plugin would answer without its habits.
  Reply Honest(const std::string& rpc, const std::string& request) const;

  void Always(const std::string& rpc, const Reply& reply);

  // Changes every reply to `rpc` that is OK.
  template <typename Message>
  void Edit(const std::string& rpc, const std::function<void(Message&)>& edit) {
    habits[rpc] = [this, rpc, edit](const std::string& request) -> Reply {
      Reply reply = Honest(rpc, request);
      if (!reply.ok()) return reply;
      auto message = Parsed<Message>(*reply);
      edit(message);
      return message.SerializeAsString();
    };
  }

  absl::StatusOr<check::Report> TryCheck();
  // Fills in `report`, and returns each finding as "RPC CODE".
  Names Check();
  // As "RPC CODE".
  Names Skipped() const;
  // The IDs of the group's machines, in truth.
  Texts Machines(const std::string& group) const;

  ManualClock clock;
  cloudprovider::SimulatedCloud cloud;
  std::map<std::string, Handler> habits;  // By RPC.

  cloudprovider::PluginConfig config;
  std::vector<kube::Node> nodes;  // Those given to the check.
  check::Options options;
  check::Report report;
  Texts mutations;  // Each call that could change something, such as "NodeGroupIncreaseSize".

 private:
  std::mutex mutex_;
  std::unique_ptr<cloudprovider::PluginServer> server_;
  cloudprovider::PluginChannel channel_;
  RawPlugin front_;
};

}  // namespace plimsoll::testing
