#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "cloudprovider/check/report.h"
#include "cloudprovider/grpc/channel.h"
#include "cloudprovider/grpc/limits.h"

namespace plimsoll::cloudprovider::check {

// Cluster Autoscaler's default grpc_timeout, and Plimsoll's.
inline constexpr absl::Duration kUsualTimeout = absl::Seconds(5);

// One call and its reply, not yet judged.
struct Exchange {
  Rpc rpc;
  absl::StatusOr<std::string> reply;
  absl::Duration took;
};

// Reads: 8.2s
std::string Rounded(absl::Duration span);
// Reads: took 8.2s
std::string Took(const Exchange& exchange);

// Makes a check's calls, judges what can go wrong with any of them, and keeps the findings. Only
// Send is thread-safe.
class Session {
 public:
  using Message = google::protobuf::Message;

  // No call is made after `deadline`, after the plugin goes down, or to an RPC that keeps timing
  // out.
  Session(PluginChannel channel, Clock& clock, absl::Time deadline);

  // Lifts those limits, for work that must be finished once it is begun.
  void Persist() { persistent_ = true; }

  // Whether there is a `reply` to read. Any other outcome is recorded.
  bool Ask(Rpc rpc, const std::string& subject, const Message& request, Message& reply);

  // The same, but leaves a refusal to the caller. Nothing means a failure that is recorded.
  std::optional<absl::Status> Try(Rpc rpc, const std::string& subject, const Message& request,
                                  Message& reply);

  // What Try would record in place of the call, if anything.
  std::optional<Gap> ReasonNotToCall(Rpc rpc) const;

  // The two halves of Try.
  Exchange Send(Rpc rpc, const Message& request) const;
  std::optional<absl::Status> Receive(const Exchange& exchange, const std::string& subject,
                                      Message& reply);

  // Decodes a reply, or a message inside one, or records why not.
  bool Decode(Rpc rpc, const std::string& subject, const std::string& bytes, Message& out);

  // Whether the plugin is down, and not merely giving UNAVAILABLE as its answer to one call.
  bool IsDown(const Exchange& exchange);

  void Refused(Rpc rpc, const std::string& subject, const absl::Status& refusal);
  // `subject` may be raw text. What `seen` quotes of the plugin's must be escaped.
  void Found(Rpc rpc, Code code, const std::string& subject = "", const std::string& seen = "");
  void Skipped(Rpc rpc, Gap gap, int64_t count = 0);
  void SawForms(Rpc rpc, const std::string& subject, bool old_form, bool new_form);

  // Whether the RPC has ever answered OK.
  bool Offers(Rpc rpc) const;
  Clock& clock() const { return clock_; }
  Report& report() { return report_; }
  Report Finish() &&;

 private:
  struct History {
    bool offered = false;
    int timeouts = 0;
  };

  const PluginChannel channel_;
  Clock& clock_;
  const absl::Time deadline_;
  bool persistent_ = false;
  bool down_ = false;
  History history_[kRpcCount];
  ResponseAllowance allowance_;

  bool saw_old_form_ = false;
  bool saw_new_form_ = false;
  std::map<std::pair<Rpc, Code>, Finding> findings_;
  std::map<std::pair<Rpc, Gap>, int64_t> skipped_;
  Report report_;
};

}  // namespace plimsoll::cloudprovider::check
