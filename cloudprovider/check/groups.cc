#include <future>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/check/enum_table.h"
#include "cloudprovider/check/steps.h"
#include "cloudprovider/grpc/messages.h"

namespace plimsoll::cloudprovider::check {
namespace {

constexpr char kNoSuchGroup[] = "plimsoll-probe-no-such-group";

// A small Go map comes out in the same order seven times in eight.
constexpr int kListings = 24;

constexpr int kReadsAtOnce = 4;
// Quicker reads cost little in a queue, and their times are mostly noise.
constexpr absl::Duration kSlowRead = absl::Milliseconds(200);

std::vector<std::string> IdsIn(const pb::NodeGroupsResponse& reply) {
  std::vector<std::string> ids;
  for (const pb::NodeGroup& group : reply.nodegroups()) ids.push_back(group.id());
  return ids;
}

void CheckStatus(Session& session, const pb::Instance& instance) {
  const pb::InstanceStatus& status = instance.status();
  if (FromWire(instance).state == Instance::State::kUnspecified) {
    session.Found(
        Rpc::kNodes, Code::kStateUnspecified, instance.id(),
        instance.has_status() ? absl::StrCat("state ", status.instancestate()) : "no status");
  }
  if (IsPlaceholder(instance.id()))
    session.Found(Rpc::kNodes, Code::kPlaceholderInstance, instance.id());
  if (status.has_errorinfo() && status.errorinfo().errorcode().empty()) {
    session.Found(Rpc::kNodes, Code::kErrorInfoWithoutCode, instance.id(),
                  Printable(status.errorinfo().errormessage()));
  }
}

void CheckInstances(Session& session, std::optional<int32_t> target, size_t index, Survey& survey) {
  SurveyedGroup& group = survey.groups[index];
  const std::string& id = group.group.id;
  pb::NodeGroupNodesResponse reply;
  group.listed = session.Ask(Rpc::kNodes, id, RequestFor<pb::NodeGroupNodesRequest>(id), reply);
  if (!group.listed) return;
  session.report().instances += reply.instances_size();

  for (const pb::Instance& listed : reply.instances()) {
    if (listed.id().empty() || !survey.group_by_instance.emplace(listed.id(), index).second) {
      session.Found(Rpc::kNodes, Code::kBadId, id, Quote(listed.id()));
      continue;
    }
    CheckStatus(session, listed);
    const Instance instance = FromWire(listed);
    if (instance.state != Instance::State::kDeleting && !instance.error) {
      group.instances.push_back(instance.id);
    }
  }
  if (!target) return;
  const std::string counts =
      absl::StrCat("target ", *target, ", instances ", group.instances.size());
  if (*target > 0 && reply.instances().empty()) {
    session.Found(Rpc::kNodes, Code::kNoInstances, id, counts);
  } else if (std::ssize(group.instances) > *target) {
    session.Found(Rpc::kNodes, Code::kRunningBeyondTarget, id, counts);
  }
}

// UNIMPLEMENTED says something of the group only if the call is offered for others.
void CheckRefusal(Session& session, Rpc rpc, const Session::Message& request,
                  Session::Message&& reply) {
  if (!session.Offers(rpc)) return;
  const std::optional<absl::Status> answer = session.Try(rpc, kNoSuchGroup, request, reply);
  if (!answer) return;
  if (absl::IsUnimplemented(*answer)) {
    session.Found(rpc, Code::kUnknownGroupUnimplemented, kNoSuchGroup, CodeAndMessage(*answer));
  } else if (answer->ok() && rpc == Rpc::kTargetSize) {
    session.Found(rpc, Code::kUnknownGroupAccepted, kNoSuchGroup);
  }
}

}  // namespace

std::optional<Survey> ListGroups(Session& session) {
  pb::NodeGroupsResponse reply;
  if (!session.Ask(Rpc::kNodeGroups, "", pb::NodeGroupsRequest(), reply)) return std::nullopt;
  session.report().groups = reply.nodegroups_size();
  if (reply.nodegroups().empty()) session.Found(Rpc::kNodeGroups, Code::kNoGroups);

  std::map<std::string, std::vector<Group>> by_id;
  for (const pb::NodeGroup& group : reply.nodegroups())
    by_id[group.id()].push_back(FromWire(group));
  Survey survey{.order = IdsIn(reply)};
  for (const auto& [id, groups] : by_id) {
    const Group& group = groups.front();
    if (id.empty() || groups.size() > 1) {
      session.Found(Rpc::kNodeGroups, Code::kBadId, "", Quote(id));
    } else if (group.min_size < 0 || group.min_size > group.max_size) {
      session.Found(Rpc::kNodeGroups, Code::kBadSize, id, SizesOf(group));
    } else {
      survey.groups.push_back({group});
    }
  }
  return survey;
}

std::string SizesOf(const Group& group) {
  return absl::StrCat("minSize ", group.min_size, ", maxSize ", group.max_size);
}

bool IsPlaceholder(const std::string& id) {
  return absl::StrContains(absl::AsciiStrToLower(id), "placeholder") || id.ends_with("://");
}

std::optional<int32_t> ReadTarget(Session& session, const std::string& group) {
  const auto request = RequestFor<pb::NodeGroupTargetSizeRequest>(group);
  pb::NodeGroupTargetSizeResponse reply;
  if (!session.Ask(Rpc::kTargetSize, group, request, reply)) return std::nullopt;
  if (reply.targetsize() >= 0) return reply.targetsize();
  session.Found(Rpc::kTargetSize, Code::kBadSize, group,
                absl::StrCat("target ", reply.targetsize()));
  return std::nullopt;
}

void CheckSizesAndInstances(Session& session, Survey& survey) {
  for (size_t i = 0; i < survey.groups.size(); ++i) {
    CheckInstances(session, ReadTarget(session, survey.groups[i].group.id), i, survey);
  }
}

void CheckGpuCalls(Session& session) {
  pb::GPULabelResponse label;
  if (session.Ask(Rpc::kGpuLabel, "", pb::GPULabelRequest(), label) && label.label().empty()) {
    session.Found(Rpc::kGpuLabel, Code::kEmptyGpuLabel);
  }
  pb::GetAvailableGPUTypesResponse types;
  session.Ask(Rpc::kGpuTypes, "", pb::GetAvailableGPUTypesRequest(), types);
}

void CheckGroupOrder(Session& session, const Survey& survey) {
  for (int i = 1; i < kListings && survey.order.size() > 1; ++i) {
    pb::NodeGroupsResponse reply;
    if (!session.Ask(Rpc::kNodeGroups, "", pb::NodeGroupsRequest(), reply)) return;
    if (IdsIn(reply) != survey.order)
      return session.Found(Rpc::kNodeGroups, Code::kGroupOrderVaries);
  }
}

void CheckConcurrentReads(Session& session, const Survey& survey) {
  if (survey.groups.empty()) return;
  const std::string& group = survey.groups.front().group.id;
  // The requests of both calls have only the group's ID.
  const auto request = RequestFor<pb::NodeGroupTargetSizeRequest>(group);
  for (const Rpc rpc : {Rpc::kTargetSize, Rpc::kNodes}) {
    if (!session.Offers(rpc) || session.ReasonNotToCall(rpc)) continue;
    const auto send = [&] { return session.Send(rpc, request); };
    int64_t& sent = RowOf(session.report().calls, rpc);
    const Exchange alone = send();
    ++sent;
    if (!alone.reply.ok() || alone.took < kSlowRead) continue;

    std::vector<std::future<Exchange>> together(kReadsAtOnce);
    const absl::Time start = session.clock().Now();
    for (std::future<Exchange>& each : together) each = std::async(std::launch::async, send);
    for (const std::future<Exchange>& each : together) each.wait();
    sent += kReadsAtOnce;
    const absl::Duration took = session.clock().Now() - start;
    if (took < (kReadsAtOnce - 1) * alone.took) continue;
    session.Found(
        rpc, Code::kCallsSerialised, group,
        absl::StrCat("one ", Took(alone), ", ", kReadsAtOnce, " at once ", Rounded(took)));
  }
}

void CheckUnknownGroup(Session& session) {
  CheckRefusal(session, Rpc::kTargetSize, RequestFor<pb::NodeGroupTargetSizeRequest>(kNoSuchGroup),
               pb::NodeGroupTargetSizeResponse());
  CheckRefusal(session, Rpc::kNodes, RequestFor<pb::NodeGroupNodesRequest>(kNoSuchGroup),
               pb::NodeGroupNodesResponse());
  CheckRefusal(session, Rpc::kTemplate,
               RequestFor<pb::NodeGroupTemplateNodeInfoRequest>(kNoSuchGroup),
               pb::NodeGroupTemplateNodeInfoResponse());
  auto options = RequestFor<pb::NodeGroupAutoscalingOptionsRequest>(kNoSuchGroup);
  *options.mutable_defaults() = ToWire(GroupOptions());
  CheckRefusal(session, Rpc::kOptions, options, pb::NodeGroupAutoscalingOptionsResponse());
}

}  // namespace plimsoll::cloudprovider::check
