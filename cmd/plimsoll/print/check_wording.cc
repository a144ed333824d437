#include "cmd/plimsoll/print/check_wording.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/check/enum_table.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {
namespace {

using check::Code;
using check::Gap;
using check::Rpc;

constexpr size_t kMostNames = 10;

struct Cost {
  const char* plimsoll = nullptr;
  const char* autoscaler = "";
};

struct CallCosts {
  Rpc key;
  Cost failed;
  Cost not_offered;  // Only for an optional call.
};

constexpr char kNothing[] = "Nothing.";
constexpr char kNoScaling[] = "Nothing is scaled.";
constexpr char kLoopEnds[] = "The loop ends, so no group is scaled.";
constexpr char kGroupStops[] = "The group is left alone and stays charged. The others are scaled.";
constexpr char kSetAside[] = "It is a wrong answer, and stops at most what it is about.";
constexpr char kFromMembers[] =
    "A member is the model for new nodes, and an empty group cannot grow.";
constexpr char kFromCapacity[] =
    "The group's price is estimated from its capacity, for ranking only.";
constexpr char kOptionDropped[] = "--expander=price drops the group as an option.";
constexpr char kFlagsApply[] = "The flags apply.";
constexpr char kBacksOff[] = "The group is backed off, and the next one is tried.";
constexpr char kNothingFits[] = "No pod fits the template, so an empty group never grows.";
constexpr char kNoWorkingShrink[] = "Machines that are not needed stay, and are paid for.";
constexpr char kCountsByLargest[] =
    "The group is charged the largest of its target, instances and Nodes.";
constexpr char kStillCharged[] =
    "The group is backed off, though the machines come and are charged.";

constexpr char kChargedUntilShown[] =
    "Nothing, if --cloud-settle-time covers the lag: the request is charged until it shows.";

constexpr CallCosts kCallCosts[] = {
    {Rpc::kRefresh, {kNoScaling}},
    {Rpc::kNodeGroups, {kNoScaling}},
    {Rpc::kTargetSize, {kGroupStops, kLoopEnds}},
    {Rpc::kNodes, {kGroupStops, "The loop ends, or the group is taken to have no instances."}},
    {Rpc::kGroupForNode,
     {"A Node that no group lists is left unmanaged.",
      "Quota counting fails, so nothing is scaled up or down."}},
    {Rpc::kGpuLabel,
     {"GPU types are unknown without --gpu-label.",
      "The label is taken as empty, and asked for again."}},
    {Rpc::kGpuTypes,
     {"Nothing: it does not make this call.", "No GPU type is known, and it asks again."}},
    {Rpc::kTemplate, {kFromMembers}, {kFromMembers}},
    {Rpc::kOptions, {kFlagsApply, "The group's nodes are never scaled down."}, {kFlagsApply}},
    {Rpc::kNodePrice, {kFromCapacity, kOptionDropped}, {kFromCapacity, kOptionDropped}},
    {Rpc::kPodPrice,
     {"Nothing: it prices only nodes.", kOptionDropped},
     {"Nothing: it prices only nodes.", kOptionDropped}},
    {Rpc::kIncreaseSize, {kBacksOff}},
    {Rpc::kDeleteNodes, {"The node is drained for nothing, and stays."}},
    {Rpc::kDecreaseTargetSize,
     {"A target that was never met stays, and takes up quota.",
      "A target that was never met stays, and the loop ends when it tries to mend it."}},
    {Rpc::kCleanup, {kNothing}},
};
static_assert(check::HasEveryKey(kCallCosts, check::kRpcCount));

struct Wording {
  Code key;
  const char* message;
  Cost cost;  // If absent, that of the call failing.
};

constexpr Wording kWordings[] = {
    {Code::kUnreachable,
     "The plugin cannot be reached. Check that it is running, and listens at this address.",
     {kNoScaling}},
    {Code::kPlaintextRejected,
     "The port took a plaintext connection and dropped it. If the plugin serves only TLS, give "
     "cacert in the cloud-config, or cert, key and cacert for mutual TLS.",
     {kNoScaling}},
    {Code::kTlsFailed,
     "The TLS connection failed. The plugin must serve TLS, accept cert or its absence, and have a "
     "certificate "
     "from cacert that names the address's host.",
     {kNoScaling}},
    {Code::kConnectionLost,
     "The plugin went down at this call. It may have crashed on the request.",
     {"Nothing is scaled until it is back."}},
    {Code::kCallFailed, "A call that every plugin must answer failed."},
    {Code::kNoAnswer, "There was no answer within grpc_timeout."},
    {Code::kSlowCall,
     "The answer took longer than the default grpc_timeout of 5s.",
     {"Loops are slow, and the call fails unless grpc_timeout is raised."}},
    {Code::kUndecodable,
     "The reply, or the Node in it, does not decode. A Node is plain Protobuf, with no k8s "
     "envelope.",
     {kSetAside, "The call fails."}},
    {Code::kReplyPastLimit, "The reply is past Plimsoll's limits."},
    {Code::kReplyOver4MiB, "The reply is larger than 4 MiB.", {kNothing, "The call fails."}},
    {Code::kOldFormOnly,
     "It speaks only the old wire form. Write both, and read the new one first.",
     {kNothing, "From 1.35 it sees no template, durations of zero, or no price."}},
    {Code::kNewFormOnly,
     "It speaks only the new wire form. Write both, and read the new one first.",
     {kNothing, "Up to 1.34.1 it sees no template, durations of zero, or no price."}},

    {Code::kNoGroups, "It lists no node group, so there was little to check.", {kNoScaling}},
    {Code::kBadId,
     "An ID is empty, or is listed more than once.",
     {"Such an instance is charged, but cannot be deleted. A group with no ID is left out, and of "
      "one listed twice the lower maxSize stands.",
      "Groups or machines are confused with each other."}},
    {Code::kBadSize,
     "A size is negative, or minSize is above maxSize.",
     {kGroupStops, "It scales by the wrong sizes."}},
    {Code::kGroupOrderVaries,
     "The groups come in a different order from call to call.",
     {"Nothing: it sorts them.", "Ties between groups may fall differently in each loop."}},
    {Code::kUnknownGroupAccepted,
     "It gives a target for a group that does not exist. Answer NOT_FOUND.",
     {"A group that was removed reads as a real one until the next listing."}},
    {Code::kUnknownGroupUnimplemented,
     "It answers UNIMPLEMENTED for a group that does not exist. Answer NOT_FOUND.",
     {"A missing group passes for a call that is not offered."}},
    {Code::kNoInstances,
     "The target is above the instances, and none is listed for it.",
     {kCountsByLargest,
      "It cannot see a machine that fails or never registers, so never clears one away."}},
    {Code::kRunningBeyondTarget,
     "It lists more instances than the target, as a plugin does that lists terminating or "
     "powered-off machines.",
     {"They take up maxSize and quota.", "Those with no Node are deleted as unregistered."}},
    {Code::kStateUnspecified,
     "An instance has no state.",
     {"A machine is charged for as long as it is listed, even while it terminates.",
      "Its status is dropped, error included, so a failed creation waits out the provision time."}},
    {Code::kErrorInfoWithoutCode,
     "An instance has an errorInfo with no errorCode.",
     {"It is read as no error."}},
    {Code::kPlaceholderInstance,
     "It lists a placeholder for a machine that does not exist yet.",
     {"Nothing: it is charged as a node to come.",
      "Nothing, unless it outlasts the provision time."}},
    {Code::kBareInstanceId,
     "An instance's ID does not look like a provider ID (CLOUD://...). It must equal its Node's "
     "spec.providerID.",
     {"Nothing, if it is the Node's name.",
      "Unless the two are equal, the machine is deleted as unregistered."}},
    {Code::kInstanceIdNotProviderId,
     "An instance's ID is not its Node's spec.providerID.",
     {"It matches by the Node's name or the end of the provider ID.",
      "The machine is deleted as unregistered after the provision time, pods and all."}},
    {Code::kInstanceIdSpeltDifferently,
     "An instance's ID is its Node's spec.providerID in another spelling.",
     {"Nothing: the two are matched.",
      "The machine is deleted as unregistered after the provision time, pods and all."}},
    {Code::kNodeNotListed,
     "NodeGroupForNode claims a Node that no listed instance matches. Its ID may differ, or the "
     "Nodes given may be out of date.",
     {"No instance of the group is cleared away as unregistered while this lasts.",
      "If the machine is listed under another ID, it is deleted as unregistered."}},
    {Code::kDisownsInstance,
     "It does not find the group of an instance that it lists. One that has no Node comes with its "
     "ID as name and providerID, and no labels.",
     {"The plugin may likewise refuse to delete a machine that never registered.",
      "A machine that never registers is never cleared away."}},
    {Code::kDisownsNode,
     "It does not name the group of one of its own Nodes. A lookup that fails must be an error, "
     "and not \"no group\".",
     {"Nothing while the instance is listed by the Node's provider ID or name. Otherwise the Node "
      "is unmanaged.",
      "The Node is never scaled down, and its group seems to be short of a node."}},
    {Code::kClaimsEveryNode,
     "It claims a node that does not exist. For a node that is not its own, answer a group with an "
     "empty ID.",
     {"It believes a claim only where the group's instances, target and template agree.",
      "Other nodes, control-plane ones too, count as the group's and may be drained."}},
    {Code::kGroupSizesDiffer,
     "It gives a group other sizes than NodeGroups does.",
     {"Nothing: it takes sizes from NodeGroups.",
      "Scale-down goes by these sizes, so may pass the real minSize."}},
    {Code::kEmptyGpuLabel,
     "The GPU label is empty, which is right for a cloud with no GPUs.",
     {"Limits on a GPU type need --gpu-label.", "Limits on a GPU type do not apply."}},

    {Code::kNotOffered, "This optional call is not offered."},
    {Code::kNotOfferedWithWrongCode,
     "It says \"not implemented\" with a code other than UNIMPLEMENTED."},
    {Code::kOptionalCallFailed,
     "This optional call failed. If it is not offered, answer UNIMPLEMENTED."},
    {Code::kEmptyTemplate,
     "It answers OK with no template. Answer UNIMPLEMENTED instead.",
     {kFromMembers, "It uses the null template unchecked, and may crash."}},
    {Code::kTemplateWithoutCapacity,
     "The template's capacity has neither cpu nor memory.",
     {kFromMembers, "An empty group never grows, or grows past limits on cores and memory."}},
    {Code::kTemplateWithoutAllocatable,
     "The template's allocatable lacks cpu or memory.",
     {"It is worked out from a member, or taken as the whole capacity.", kNothingFits}},
    {Code::kTemplateWithoutPods,
     "The template's allocatable lacks pods.",
     {"It takes the capacity's number, a member's, or 110.", kNothingFits}},
    {Code::kTemplateWithoutConditions,
     "The template has no conditions.",
     {"Nothing: a new node is taken to be ready.",
      "It applies no defaults, so the template does not read as ready."}},
    {Code::kTemplateWithoutHostname,
     "The template has no kubernetes.io/hostname label.",
     {"Nothing: each new node is given a host name."}},
    {Code::kTemplateHostnameVaries,
     "The template has another host name at each call.",
     {"Nothing: each new node is given a host name."}},
    {Code::kTemplateZoneVaries,
     "The template's zone changes from call to call, so the group spans zones. List them in a "
     "NodeGroup's spec.variants.",
     {"A limit on one zone holds for the zones that it has seen or been told of.",
      "Pods and limits that name a zone are judged against one picked by chance."}},
    {Code::kTemplateDiffersFromMembers,
     "A Node of the group has other labels, more capacity or less allocatable than the template. "
     "List the group's kinds of node in a NodeGroup's spec.variants.",
     {"It learns from the Nodes. A kind of node that it has not seen or been told of is charged as "
      "the template.",
      "It copies one Node, but from zero it buys by the template."}},
    {Code::kEmptyOptions, "It answers OK with no options.", {kFlagsApply}},
    {Code::kDefaultsNotEchoed,
     "Options came back as zero, though defaults had values. Start from defaults: the reply "
     "replaces them whole.",
     {"A threshold of zero keeps every node that has pods. For a duration of zero the flag "
      "applies.",
      "A threshold of zero keeps every node that has pods, and a duration of zero waits for "
      "nothing."}},
    {Code::kDefaultsOverridden,
     "It gives its own value for every threshold and duration.",
     {"The flags for these have no effect on the group."}},
    {Code::kDefaultsRequired,
     "It refuses a request that has no defaults.",
     {"Nothing: defaults are always sent."}},
    {Code::kBadAmount,
     "A price, threshold or duration is negative, or is not a number.",
     {"Such a price is estimated, and the flags stand in for such options.",
      "It is used as it is."}},
    {Code::kZeroPrice,
     "The price is 0. If it is not known, answer UNIMPLEMENTED.",
     {"It counts as unknown. A member's price is used if there is one, or else capacity.",
      "--expander=price takes it to be free."}},
    {Code::kPriceIgnoresPeriod,
     "The price does not rise with the period.",
     {"It is taken as the price of an hour."}},

    {Code::kGroupNotAtRest,
     "The group was not changed. It must list just as many instances as its target, with none "
     "being created or deleted: otherwise a new one could not be told for this run's.",
     {"Growing and shrinking were not checked."}},
    {Code::kIncreaseBlocks,
     "It does not answer promptly. Return once the target has moved, without waiting for the "
     "machines.",
     {"The loop waits. After a timeout the request is charged until the cloud shows it.",
      "The loop waits. After a timeout the group is backed off, though the machines come."}},
    {Code::kCallsSerialised,
     "Other calls wait while this one runs.",
     {"Loops are slower: it reads fewer groups at once, and none during a slow IncreaseSize.",
      "Loops are slower."}},
    {Code::kStaleUntilRefresh,
     "The target shows a change only after Refresh.",
     {"Nothing: it refreshes before it reads.",
      "It works with the old target until the next loop."}},
    {Code::kTargetLags,
     "It answered OK before the target had moved, even after Refresh.",
     {kChargedUntilShown, "It may ask for the same nodes again."}},
    {Code::kTargetRisesInSteps,
     "The target rose a machine at a time. Raise it by the whole delta at once.",
     {kChargedUntilShown, "It may ask for the rest again."}},
    {Code::kTargetFallsBack,
     "The target rose and then fell, though nothing was deleted. The cloud may be out of machines, "
     "or its reads may disagree.",
     {"The request counts as failed, and the pods go to another group.",
      "It asks the same group again."}},
    {Code::kInstancesLag,
     "New instances were listed only some time after the target rose.",
     {kChargedUntilShown, "It cannot see a failed machine until then."}},
    {Code::kSettleTimeTooShort,
     "The plugin's reads lagged for longer than --cloud-settle-time. Raise it well above the lag.",
     {"A request may be taken to have failed while its machines are coming, and a hard limit may "
      "be passed.",
      "It has no such wait, and may ask for the same nodes again."}},
    {Code::kWrongIncrease,
     "It answered OK, but the target did not rise by the delta.",
     {"Too few nodes take more loops. Too many can pass a hard limit."}},
    {Code::kFailedPartWay,
     "It failed after raising the target by part of the delta.",
     {kStillCharged}},
    {Code::kFailedAfterEffect,
     "It failed, though the target rose by the whole delta.",
     {kStillCharged}},
    {Code::kRunningAtOnce,
     "New instances were listed as running at once, and never as being created.",
     {"A machine that fails to start is noticed only after the provision time."}},
    {Code::kNoShrinking, "It does not implement this call, which is required."},
    {Code::kNoEffect, "It answered OK, and did nothing.", {kNoWorkingShrink}},
    {Code::kDeleteKeepsTarget,
     "It deleted the instances, but did not lower the target by as many.",
     {"The cloud may replace them, and until then the target takes up maxSize and quota."}},
    {Code::kDeletedStaysListed,
     "Deleted instances stayed listed after the target fell, and were not marked as being deleted.",
     {"They take up quota for as long as they are listed.",
      "Once their Nodes are gone, it deletes them again as unregistered."}},
    {Code::kLeftOver,
     "The group is not as it was found. Put it right by hand.",
     {"Machines may be running, and are paid for."}},
};
static_assert(check::HasEveryKey(kWordings, check::kCodeCount));

struct GapWording {
  Gap key;
  const char* message;
};

constexpr GapWording kGaps[] = {
    {Gap::kNoGroupList, "The groups could not be listed."},
    {Gap::kOutOfTime, "Calls were left out when --read-timeout ran out."},
    {Gap::kKeptTimingOut, "Calls were left out after two had timed out."},
    {Gap::kPluginDown, "Calls were left out after the plugin went down."},
    {Gap::kNoNodesGiven,
     "Whether instance IDs are provider IDs, and the plugin knows its own Nodes: give the Nodes "
     "with -f."},
    {Gap::kNoProviderId, "Instance IDs were not judged for Nodes that have no spec.providerID."},
    {Gap::kNoInstanceListed,
     "No instance is listed, so states, IDs and their lookup were not seen."},
    {Gap::kSampled, "Only a sample of the instances and Nodes was looked up."},
    {Gap::kNothingToPrice, "Groups with neither a template nor a member were not priced."},
    {Gap::kReadOnly,
     "They change the cloud: name a group with --exercise-group. Only that measures the lag that "
     "--cloud-settle-time must cover."},
    {Gap::kGroupUnreadable, "The group to exercise could not be read, or was not at rest."},
    {Gap::kRoomForOne, "Whether it heeds a delta above 1: the group has room for only one more."},
    {Gap::kIncreaseWasQuick, "Whether other calls wait for it: it answered too soon to tell."},
    {Gap::kNothingToDelete, "No instance was provably this run's."},
    {Gap::kDecreaseUnsafe,
     "It might have removed a machine. It is tried on a group that starts empty, while two "
     "instances are being created."},
    {Gap::kNeverCalled, "It tells the plugin that its autoscaler is exiting."},
};
static_assert(check::HasEveryKey(kGaps, check::kGapCount));

}  // namespace

FindingWords WordsFor(const check::Finding& finding) {
  const Wording& wording = check::RowOf(kWordings, finding.code);
  const CallCosts& call = check::RowOf(kCallCosts, finding.rpc);
  Cost cost = wording.cost;
  if (cost.plimsoll == nullptr)
    cost = finding.code == Code::kNotOffered ? call.not_offered : call.failed;
  // Plimsoll goes on without an optional call that is refused, but not one that is unanswered.
  if (finding.code == Code::kNoAnswer && call.not_offered.plimsoll != nullptr &&
      finding.rpc != Rpc::kPodPrice) {
    cost = {kGroupStops, *cost.autoscaler != '\0' ? cost.autoscaler : cost.plimsoll};
  }
  return {wording.message, cost.plimsoll, cost.autoscaler};
}

const char* WordsFor(Gap gap) { return check::RowOf(kGaps, gap).message; }

std::string DescribeCall(const check::Mutation& call) {
  return absl::StrCat(
      NameOf(call.rpc), call.delta > 0 ? " +" : " ", call.delta,
      call.instances.empty() ? "" : " (" + FirstNames(call.instances, kMostNames) + ")");
}

std::string DescribeAnswer(const check::Mutation& call) {
  return cloudprovider::CodeAndMessage(call.answer);
}

std::string DescribeExample(const check::Example& example) {
  const bool both = !example.subject.empty() && !example.seen.empty();
  return absl::StrCat(example.subject, both ? ": " : "", example.seen);
}

std::string DescribeLag(const check::Exercise& exercise) {
  const std::string flag = "--cloud-settle-time=" + absl::FormatDuration(exercise.settle_time);
  const std::optional<bool> covered = exercise.SettleTimeCoversLag();
  if (!covered) return "The increase never showed in full, so " + flag + " could not be judged.";
  if (exercise.lag.Longest() == absl::ZeroDuration())
    return "Reads did not lag, so " + flag + " is enough.";
  return absl::StrCat("Reads lagged by up to ",
                      absl::FormatDuration(absl::Ceil(*exercise.lag.Longest(), absl::Seconds(1))),
                      ", which ", flag, *covered ? " covers." : " does not cover.");
}

std::vector<std::string> DescribeLeftovers(const check::Exercise& exercise) {
  std::vector<std::string> lines;
  if (!exercise.target_after) {
    lines.push_back(
        absl::StrCat("the group could not be read; its target should be ", exercise.target_before));
  } else if (*exercise.target_after != exercise.target_before) {
    lines.push_back(absl::StrCat("the target is ", *exercise.target_after, ", and was ",
                                 exercise.target_before));
  }
  if (!exercise.extra_instances.empty()) {
    lines.push_back("new instances are still listed: " +
                    FirstNames(exercise.extra_instances, kMostNames));
  }
  if (!exercise.missing_instances.empty()) {
    lines.push_back("older instances are gone: " +
                    FirstNames(exercise.missing_instances, kMostNames));
  }
  for (const check::Mutation& call : exercise.mutations) {
    if (call.may_yet_act) lines.push_back(DescribeCall(call) + " may yet take effect");
  }
  return lines;
}

std::string DescribeFailure(const check::Report& report) {
  if (report.exercise && !report.exercise->Restored()) {
    return absl::StrCat("LEFT OVER in group ", report.exercise->group, ": ",
                        absl::StrJoin(DescribeLeftovers(*report.exercise), "; "));
  }
  const check::Finding& first = *std::find_if(
      report.findings.begin(), report.findings.end(),
      [](const check::Finding& each) { return SeverityOf(each.code) == check::Severity::kError; });
  const int64_t others = report.Count(check::Severity::kError) - 1;
  return absl::StrCat(NameOf(first.rpc), ": ", NameOf(first.code),
                      others > 0 ? ", and " + Count(others, "other error") : "", ". ",
                      WordsFor(first).message);
}

}  // namespace plimsoll::cli
