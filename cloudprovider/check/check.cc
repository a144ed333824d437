#include "cloudprovider/check/check.h"

#include <string_view>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/check/enum_table.h"
#include "cloudprovider/check/steps.h"
#include "cloudprovider/grpc/messages.h"

namespace plimsoll::cloudprovider::check {
namespace {

// gRPC gives one code for every failure to connect. Only its words tell a port that took the
// connection and dropped it, as either end of a TLS mismatch does, from one that was never reached.
Code CodeForNoConnection(const absl::Status& error, bool tls) {
  constexpr const char* kDropped[] = {"Socket closed", "reset by peer", "Broken pipe", "HTTP/2",
                                      "handshake",     "SETTINGS",      "certificate", "SSL"};
  const bool dropped = absl::c_any_of(
      kDropped, [&](const char* words) { return absl::StrContains(error.message(), words); });
  if (!dropped) return Code::kUnreachable;
  return tls ? Code::kTlsFailed : Code::kPlaintextRejected;
}

// Makes the first call, and says whether there is a plugin to check.
bool Reach(Session& session, const PluginConfig& config) {
  const Exchange first = session.Send(Rpc::kRefresh, pb::RefreshRequest());
  const absl::Status& status = first.reply.status();
  if (absl::IsDeadlineExceeded(status) || session.IsDown(first)) {
    ++RowOf(session.report().calls, Rpc::kRefresh);
    session.Found(Rpc::kRefresh, CodeForNoConnection(status, config.tls.has_value()),
                  config.address, CodeAndMessage(status));
    return false;
  }
  pb::RefreshResponse reply;
  const std::optional<absl::Status> answer = session.Receive(first, "", reply);
  if (answer && !answer->ok()) session.Refused(Rpc::kRefresh, "", *answer);
  return true;
}

absl::Status CheckKnown(const std::string& group, const Survey& survey) {
  if (group.empty() || absl::c_linear_search(survey.order, group)) return absl::OkStatus();
  const std::vector<std::string_view> ids(survey.order.begin(), survey.order.end());
  const std::string_view nearest = NearestWord(group, ids);
  return absl::InvalidArgumentError(absl::StrCat("the plugin has no group ", Quote(group),
                                                 nearest.empty() ? "" : DidYouMean(nearest)));
}

void SkipMutations(Session& session, Gap gap) {
  for (const Rpc rpc : {Rpc::kIncreaseSize, Rpc::kDeleteNodes, Rpc::kDecreaseTargetSize}) {
    session.Skipped(rpc, gap);
  }
}

absl::Status CheckMutations(Session& session, const Survey& survey,
                            const std::vector<kube::Node>& nodes, const ExerciseOptions& options) {
  if (options.group.empty()) {
    SkipMutations(session, Gap::kReadOnly);
    return absl::OkStatus();
  }
  const auto chosen = absl::c_find_if(
      survey.groups, [&](const SurveyedGroup& each) { return each.group.id == options.group; });
  absl::Status status;
  if (chosen != survey.groups.end()) {
    status = GrowAndShrink(session, chosen->group, survey, nodes, options);
  }
  if (!session.report().exercise) SkipMutations(session, Gap::kGroupUnreadable);
  return status;
}

}  // namespace

absl::StatusOr<Report> CheckPlugin(const PluginConfig& config, const std::vector<kube::Node>& nodes,
                                   const Options& options, Clock& clock) {
  absl::StatusOr<PluginChannel> channel = PluginChannel::Open(config);
  if (!channel.ok()) return channel.status();
  Session session(*std::move(channel), clock, clock.Now() + options.read_timeout);
  session.Skipped(Rpc::kCleanup, Gap::kNeverCalled);

  std::optional<Survey> survey = Reach(session, config) ? ListGroups(session) : std::nullopt;
  if (!survey) {
    for (size_t i = 0; i < kRpcCount; ++i) {
      const auto rpc = static_cast<Rpc>(i);
      if (session.report().calls[i] == 0 && rpc != Rpc::kCleanup)
        session.Skipped(rpc, Gap::kNoGroupList);
    }
    return std::move(session).Finish();
  }
  if (absl::Status known = CheckKnown(options.exercise.group, *survey); !known.ok()) return known;

  CheckGpuCalls(session);
  CheckSizesAndInstances(session, *survey);
  CheckMembership(session, nodes, options.canonical_id, *survey);
  CheckOptionalCalls(session, *survey);
  CheckUnknownGroup(session);
  CheckGroupOrder(session, *survey);
  CheckConcurrentReads(session, *survey);
  const absl::Status exercised = CheckMutations(session, *survey, nodes, options.exercise);
  if (!exercised.ok()) return exercised;
  return std::move(session).Finish();
}

}  // namespace plimsoll::cloudprovider::check
