#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "kube/client/client.h"

namespace plimsoll::autoscaler {

// Stores objects by their path.
class FakeClient final : public kube::Client {
 public:
  using Json = nlohmann::json;

  absl::StatusOr<std::string> Send(const kube::Call& call) override {
    const auto woken = [&] { return !hangs || cancelled_.contains(call.lane); };
    std::unique_lock lock(mutex_);
    calls.push_back(call);
    changed_.notify_all();
    changed_.wait(lock, woken);
    changed_.notify_all();  // For what follows, which nobody sees before the lock is released.
    if (cancelled_.contains(call.lane)) return absl::CancelledError("cancelled");
    if (!failures.empty()) {
      absl::Status failure = failures.front();
      failures.erase(failures.begin());
      return failure;
    }
    if (call.method == "POST") {
      Json object = Json::parse(call.body);
      object["metadata"]["uid"] = "new-uid";
      const std::string name = object["metadata"]["name"];
      return (objects[call.path + "/" + name] = object).dump();
    }
    if (!objects.contains(call.path)) return absl::NotFoundError("not found");
    if (call.method == "PUT") objects[call.path] = Json::parse(call.body);
    if (call.method == "PATCH") objects[call.path].merge_patch(Json::parse(call.body));
    std::string answer = objects[call.path].dump();
    if (call.method == "DELETE") objects.erase(call.path);
    return answer;
  }

  absl::Status Stream(const std::string&, absl::Duration, const std::atomic<bool>&,
                      absl::FunctionRef<void()>,
                      absl::FunctionRef<bool(std::string_view)>) override {
    return absl::UnimplementedError("a reporter watches nothing");
  }

  void Cancel(kube::Lane lane) override {
    const std::lock_guard lock(mutex_);
    cancelled_.insert(lane);
    changed_.notify_all();
  }

  // While a reporter leads, the fields are reached only through these two.
  template <typename Predicate>
  bool Eventually(const Predicate& predicate) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::minutes(1), predicate);
  }
  void Change(absl::FunctionRef<void()> change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  bool hangs = false;
  std::vector<absl::Status> failures;  // The answers to the next calls.
  std::vector<kube::Call> calls;
  std::map<std::string, Json> objects;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<kube::Lane> cancelled_;
};

}  // namespace plimsoll::autoscaler
