#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kube/client/client.h"

namespace plimsoll::autoscaler {

// Keeps each write waiting until the test answers it, so the test decides the order of events.
class FakeServer : public kube::Client {
 public:
  explicit FakeServer(absl::StatusOr<bool> superset) : superset_(std::move(superset)) {}

  // The oldest write that has no answer.
  kube::Call Peek() {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, std::chrono::minutes(1), [this] { return !calls_.empty(); })) {
      throw std::runtime_error("no write came");
    }
    return calls_.front();
  }

  kube::Call Answer(absl::Status answer = absl::OkStatus()) {
    kube::Call call = Peek();
    const std::lock_guard lock(mutex_);
    calls_.pop_front();
    answers_.push_back(std::move(answer));
    changed_.notify_all();
    return call;
  }

  void InstallSupersetCrd() {
    const std::lock_guard lock(mutex_);
    superset_ = true;
  }

  absl::StatusOr<std::string> Send(const kube::Call& call) override {
    std::unique_lock lock(mutex_);
    if (call.method == "GET") return OpenApi(call.path.substr(call.path.rfind('/') + 1));
    const size_t ticket = answers_.size() + calls_.size();
    calls_.push_back(call);
    changed_.notify_all();
    changed_.wait(lock, [&] { return cancelled_ || ticket < answers_.size(); });
    if (cancelled_) return absl::CancelledError();
    if (!answers_[ticket].ok()) return answers_[ticket];
    return "{}";
  }

  absl::Status Stream(const std::string& /*path*/, absl::Duration /*timeout*/,
                      const std::atomic<bool>& /*stop*/, absl::FunctionRef<void()> /*on_open*/,
                      absl::FunctionRef<bool(std::string_view)> /*on_line*/) override {
    return absl::NotFoundError("nothing is watched here");
  }

  void Cancel(kube::Lane /*lane*/) override {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    changed_.notify_all();
  }

 private:
  absl::StatusOr<std::string> OpenApi(const std::string& version) const {
    if (!superset_.ok()) return superset_.status();
    const std::string name = absl::StrCat("io.x-k8s.autoscaling.", version, ".CapacityQuota");
    nlohmann::json document;
    auto& fields = document["components"]["schemas"][name]["properties"]["status"]["properties"];
    fields["used"]["type"] = "object";
    if (*superset_) fields["upcoming"]["type"] = "object";
    return document.dump();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  absl::StatusOr<bool> superset_;
  std::deque<kube::Call> calls_;
  std::deque<absl::Status> answers_;
  bool cancelled_ = false;
};

}  // namespace plimsoll::autoscaler
