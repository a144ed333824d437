#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "kube/client/client.h"

namespace plimsoll::autoscaler {

// Stores objects by their path.
class FakeClient final : public kube::Client {
 public:
  using Json = nlohmann::json;

  absl::StatusOr<std::string> Send(const kube::Call& call) override {
    const auto woken = [&] { return !hangs || cancelled_.contains(call.lane); };
    const absl::MutexLock lock(&mutex_);
    calls.push_back(call);
    mutex_.Await(absl::Condition(&woken));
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
    const absl::MutexLock lock(&mutex_);
    cancelled_.insert(lane);
  }

  // While a reporter leads, the fields are reached only through these two.
  template <typename Predicate>
  bool Eventually(const Predicate& predicate) {
    const absl::MutexLock lock(&mutex_);
    return mutex_.AwaitWithTimeout(absl::Condition(&predicate), absl::Minutes(1));
  }
  void Change(absl::FunctionRef<void()> change) {
    const absl::MutexLock lock(&mutex_);
    change();
  }

  bool hangs = false;
  std::vector<absl::Status> failures;  // The answers to the next calls.
  std::vector<kube::Call> calls;
  std::map<std::string, Json> objects;

 private:
  absl::Mutex mutex_;
  std::set<kube::Lane> cancelled_;
};

}  // namespace plimsoll::autoscaler
