#include "cloudprovider/check/report.h"

#include <algorithm>

#include "cloudprovider/check/enum_table.h"

namespace plimsoll::cloudprovider::check {
namespace {

template <typename Enum>
struct Named {
  Enum key;
  const char* name;
};

constexpr Named<Rpc> kRpcs[] = {
    {Rpc::kRefresh, "Refresh"},
    {Rpc::kNodeGroups, "NodeGroups"},
    {Rpc::kTargetSize, "NodeGroupTargetSize"},
    {Rpc::kNodes, "NodeGroupNodes"},
    {Rpc::kGroupForNode, "NodeGroupForNode"},
    {Rpc::kGpuLabel, "GPULabel"},
    {Rpc::kGpuTypes, "GetAvailableGPUTypes"},
    {Rpc::kTemplate, "NodeGroupTemplateNodeInfo"},
    {Rpc::kOptions, "NodeGroupGetOptions"},
    {Rpc::kNodePrice, "PricingNodePrice"},
    {Rpc::kPodPrice, "PricingPodPrice"},
    {Rpc::kIncreaseSize, "NodeGroupIncreaseSize"},
    {Rpc::kDeleteNodes, "NodeGroupDeleteNodes"},
    {Rpc::kDecreaseTargetSize, "NodeGroupDecreaseTargetSize"},
    {Rpc::kCleanup, "Cleanup"},
};
static_assert(HasEveryKey(kRpcs, kRpcCount));

constexpr Named<Gap> kGaps[] = {
    {Gap::kNoGroupList, "NoGroupList"},           {Gap::kOutOfTime, "OutOfTime"},
    {Gap::kKeptTimingOut, "KeptTimingOut"},       {Gap::kPluginDown, "PluginDown"},
    {Gap::kNoNodesGiven, "NoNodesGiven"},         {Gap::kNoProviderId, "NoProviderId"},
    {Gap::kNoInstanceListed, "NoInstanceListed"}, {Gap::kSampled, "Sampled"},
    {Gap::kNothingToPrice, "NothingToPrice"},     {Gap::kReadOnly, "ReadOnly"},
    {Gap::kGroupUnreadable, "GroupUnreadable"},   {Gap::kRoomForOne, "RoomForOne"},
    {Gap::kIncreaseWasQuick, "IncreaseWasQuick"}, {Gap::kNothingToDelete, "NothingToDelete"},
    {Gap::kDecreaseUnsafe, "DecreaseUnsafe"},     {Gap::kNeverCalled, "NeverCalled"},
};
static_assert(HasEveryKey(kGaps, kGapCount));

struct Rule {
  Code key;
  const char* name;
  Severity severity;
};

constexpr Rule kRules[] = {
    {Code::kUnreachable, "Unreachable", Severity::kError},
    {Code::kPlaintextRejected, "PlaintextRejected", Severity::kError},
    {Code::kTlsFailed, "TlsFailed", Severity::kError},
    {Code::kConnectionLost, "ConnectionLost", Severity::kError},
    {Code::kCallFailed, "CallFailed", Severity::kError},
    {Code::kNoAnswer, "NoAnswer", Severity::kError},
    {Code::kSlowCall, "SlowCall", Severity::kWarning},
    {Code::kUndecodable, "Undecodable", Severity::kError},
    {Code::kReplyPastLimit, "ReplyPastLimit", Severity::kError},
    {Code::kReplyOver4MiB, "ReplyOver4MiB", Severity::kWarning},
    {Code::kOldFormOnly, "OldFormOnly", Severity::kWarning},
    {Code::kNewFormOnly, "NewFormOnly", Severity::kWarning},
    {Code::kNoGroups, "NoGroups", Severity::kWarning},
    {Code::kBadId, "BadId", Severity::kError},
    {Code::kBadSize, "BadSize", Severity::kError},
    {Code::kGroupOrderVaries, "GroupOrderVaries", Severity::kNote},
    {Code::kUnknownGroupAccepted, "UnknownGroupAccepted", Severity::kNote},
    {Code::kUnknownGroupUnimplemented, "UnknownGroupUnimplemented", Severity::kWarning},
    {Code::kNoInstances, "NoInstances", Severity::kWarning},
    {Code::kRunningBeyondTarget, "RunningBeyondTarget", Severity::kWarning},
    {Code::kStateUnspecified, "StateUnspecified", Severity::kWarning},
    {Code::kErrorInfoWithoutCode, "ErrorInfoWithoutCode", Severity::kNote},
    {Code::kPlaceholderInstance, "PlaceholderInstance", Severity::kNote},
    {Code::kBareInstanceId, "BareInstanceId", Severity::kWarning},
    {Code::kInstanceIdNotProviderId, "InstanceIdNotProviderId", Severity::kError},
    {Code::kInstanceIdSpeltDifferently, "InstanceIdSpeltDifferently", Severity::kWarning},
    {Code::kNodeNotListed, "NodeNotListed", Severity::kWarning},
    {Code::kDisownsInstance, "DisownsInstance", Severity::kError},
    {Code::kDisownsNode, "DisownsNode", Severity::kError},
    {Code::kClaimsEveryNode, "ClaimsEveryNode", Severity::kError},
    {Code::kGroupSizesDiffer, "GroupSizesDiffer", Severity::kWarning},
    {Code::kEmptyGpuLabel, "EmptyGpuLabel", Severity::kNote},
    {Code::kNotOffered, "NotOffered", Severity::kNote},
    {Code::kNotOfferedWithWrongCode, "NotOfferedWithWrongCode", Severity::kError},
    {Code::kOptionalCallFailed, "OptionalCallFailed", Severity::kWarning},
    {Code::kEmptyTemplate, "EmptyTemplate", Severity::kError},
    {Code::kTemplateWithoutCapacity, "TemplateWithoutCapacity", Severity::kError},
    {Code::kTemplateWithoutAllocatable, "TemplateWithoutAllocatable", Severity::kWarning},
    {Code::kTemplateWithoutPods, "TemplateWithoutPods", Severity::kWarning},
    {Code::kTemplateWithoutConditions, "TemplateWithoutConditions", Severity::kNote},
    {Code::kTemplateWithoutHostname, "TemplateWithoutHostname", Severity::kNote},
    {Code::kTemplateHostnameVaries, "TemplateHostnameVaries", Severity::kNote},
    {Code::kTemplateZoneVaries, "TemplateZoneVaries", Severity::kWarning},
    {Code::kTemplateDiffersFromMembers, "TemplateDiffersFromMembers", Severity::kWarning},
    {Code::kEmptyOptions, "EmptyOptions", Severity::kNote},
    {Code::kDefaultsNotEchoed, "DefaultsNotEchoed", Severity::kWarning},
    {Code::kDefaultsOverridden, "DefaultsOverridden", Severity::kNote},
    {Code::kDefaultsRequired, "DefaultsRequired", Severity::kNote},
    {Code::kBadAmount, "BadAmount", Severity::kError},
    {Code::kZeroPrice, "ZeroPrice", Severity::kWarning},
    {Code::kPriceIgnoresPeriod, "PriceIgnoresPeriod", Severity::kWarning},
    {Code::kGroupNotAtRest, "GroupNotAtRest", Severity::kError},
    {Code::kIncreaseBlocks, "IncreaseBlocks", Severity::kWarning},
    {Code::kCallsSerialised, "CallsSerialised", Severity::kWarning},
    {Code::kStaleUntilRefresh, "StaleUntilRefresh", Severity::kNote},
    {Code::kTargetLags, "TargetLags", Severity::kWarning},
    {Code::kTargetRisesInSteps, "TargetRisesInSteps", Severity::kWarning},
    {Code::kTargetFallsBack, "TargetFallsBack", Severity::kWarning},
    {Code::kInstancesLag, "InstancesLag", Severity::kNote},
    {Code::kSettleTimeTooShort, "SettleTimeTooShort", Severity::kWarning},
    {Code::kWrongIncrease, "WrongIncrease", Severity::kError},
    {Code::kFailedPartWay, "FailedPartWay", Severity::kError},
    {Code::kFailedAfterEffect, "FailedAfterEffect", Severity::kError},
    {Code::kRunningAtOnce, "RunningAtOnce", Severity::kNote},
    {Code::kNoShrinking, "NoShrinking", Severity::kError},
    {Code::kNoEffect, "NoEffect", Severity::kError},
    {Code::kDeleteKeepsTarget, "DeleteKeepsTarget", Severity::kError},
    {Code::kDeletedStaysListed, "DeletedStaysListed", Severity::kWarning},
    {Code::kLeftOver, "LeftOver", Severity::kError},
};
static_assert(HasEveryKey(kRules, kCodeCount));

}  // namespace

const char* NameOf(Rpc rpc) { return RowOf(kRpcs, rpc).name; }
const char* NameOf(Code code) { return RowOf(kRules, code).name; }
const char* NameOf(Gap gap) { return RowOf(kGaps, gap).name; }

const char* NameOf(Severity severity) {
  constexpr const char* kNames[] = {"Error", "Warning", "Note"};
  return RowOf(kNames, severity);
}

const char* NameOf(WireForm form) {
  constexpr const char* kNames[] = {"Unknown", "Old", "New", "Both"};
  return RowOf(kNames, form);
}

Severity SeverityOf(Code code) { return RowOf(kRules, code).severity; }

bool Exercise::Restored() const {
  return target_after == target_before && extra_instances.empty() && missing_instances.empty() &&
         std::none_of(mutations.begin(), mutations.end(),
                      [](const Mutation& each) { return each.may_yet_act; });
}

std::optional<absl::Duration> Lag::Longest() const {
  return std::max({target, instances, deletion});
}

std::optional<bool> Exercise::SettleTimeCoversLag() const {
  if (lag.Longest() >= settle_time) return false;
  return lag.target ? std::optional(true) : std::nullopt;
}

int64_t Report::Count(Severity severity) const {
  return std::count_if(findings.begin(), findings.end(),
                       [&](const Finding& each) { return SeverityOf(each.code) == severity; });
}

}  // namespace plimsoll::cloudprovider::check
