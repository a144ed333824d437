// A small autoscaler that has its own idea of demand, and takes only the quotas from Plimsoll.
#include <deque>
#include <iostream>
#include <string>
#include <utility>
#include <variant>

#include "plimsoll/quota/tracker.h"

namespace {

namespace kube = plimsoll::kube;
namespace quota = plimsoll::quota;

constexpr char kSurgeLabel[] = "example.com/surge";

kube::Node Worker(const std::string& name) {
  kube::Node node;
  node.meta.name = name;
  node.meta.labels = {{"pool", "workers"}};
  node.capacity = {{"cpu", kube::Quantity::FromValue(4)}};
  return node;
}

// An upgrade adds these for a while, and they should not use up the quota.
bool IsSurge(const kube::Node& node) { return node.meta.labels.contains(kSurgeLabel); }

class Autoscaler {
 public:
  Autoscaler() : tracker_({.exclude = IsSurge}) {}

  void OnQuota(const kube::CapacityQuota& limits) { tracker_.SetQuota(limits); }
  void OnNode(const kube::Node& node) { tracker_.SetNode(node); }

  // The node is counted before its request is released, so that it is never left out.
  void OnBoughtNode(const kube::Node& node) {
    tracker_.SetNode(node);
    tracker_.Release(booting_.front());
    booting_.pop_front();
  }

  // Buys as many as fit. Each has a request of its own, since they register one by one.
  void Grow(int wanted) {
    for (int i = 0; i < wanted; ++i) {
      std::variant<quota::Reservation, quota::Refusal> answer = tracker_.Reserve(Worker(""), 1);
      if (const auto* refusal = std::get_if<quota::Refusal>(&answer)) {
        std::cout << "refused: quota " << refusal->quota << " limits " << refusal->resource
                  << " to " << refusal->limit.ToString() << '\n';
        return;
      }
      // Commit before calling the cloud: a call that times out may still create the node.
      booting_.push_back(std::get<quota::Reservation>(std::move(answer)).Commit());
      std::cout << "asked the cloud for a node\n";
    }
  }

  void Report(const std::string& name) const {
    kube::CapacityQuota::Status status = tracker_.StatusOf(name).value();
    std::cout << name << ": " << status.used["cpu"].ToString() << " cpu used, "
              << status.upcoming["cpu"].ToString() << " upcoming\n";
  }

 private:
  quota::Tracker tracker_;
  std::deque<quota::RequestId> booting_;
};

}  // namespace

int main() {
  kube::CapacityQuota limits;
  limits.meta.name = "workers";
  limits.selector = kube::ParseSelector("pool=workers").value();
  limits.hard = {{"cpu", kube::Quantity::FromValue(12)}};

  kube::Node surge = Worker("surge-1");
  surge.meta.labels[kSurgeLabel] = "true";

  Autoscaler autoscaler;
  autoscaler.OnQuota(limits);
  autoscaler.OnNode(Worker("worker-1"));
  autoscaler.OnNode(surge);
  autoscaler.Grow(3);
  autoscaler.Report("workers");
  autoscaler.OnBoughtNode(Worker("worker-2"));
  autoscaler.Report("workers");
}
