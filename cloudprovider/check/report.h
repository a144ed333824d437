// What a check of a plugin found, as data. Whoever prints it supplies the words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace plimsoll::cloudprovider::check {

enum class Rpc : uint8_t {
  kRefresh,
  kNodeGroups,
  kTargetSize,
  kNodes,
  kGroupForNode,
  kGpuLabel,
  kGpuTypes,
  kTemplate,
  kOptions,
  kNodePrice,
  kPodPrice,
  kIncreaseSize,
  kDeleteNodes,
  kDecreaseTargetSize,
  kCleanup,
};
inline constexpr size_t kRpcCount = static_cast<size_t>(Rpc::kCleanup) + 1;

enum class Severity : uint8_t {
  kError,    // It breaks the protocol.
  kWarning,  // The protocol allows it, or it may be innocent, but it has a cost.
  kNote,     // The protocol allows it.
};

enum class Code : uint8_t {
  // The connection, and any call.
  kUnreachable,
  kPlaintextRejected,
  kTlsFailed,
  kConnectionLost,
  kCallFailed,
  kNoAnswer,
  kSlowCall,
  kUndecodable,
  kReplyPastLimit,
  kReplyOver4MiB,
  kOldFormOnly,
  kNewFormOnly,
  // Groups and instances.
  kNoGroups,
  kBadId,
  kBadSize,
  kGroupOrderVaries,
  kUnknownGroupAccepted,
  kUnknownGroupUnimplemented,
  kNoInstances,
  kRunningBeyondTarget,
  kStateUnspecified,
  kErrorInfoWithoutCode,
  kPlaceholderInstance,
  kBareInstanceId,
  kInstanceIdNotProviderId,
  kInstanceIdSpeltDifferently,
  kNodeNotListed,
  kDisownsInstance,
  kDisownsNode,
  kClaimsEveryNode,
  kGroupSizesDiffer,
  kEmptyGpuLabel,
  // Optional calls.
  kNotOffered,
  kNotOfferedWithWrongCode,
  kOptionalCallFailed,
  kEmptyTemplate,
  kTemplateWithoutCapacity,
  kTemplateWithoutAllocatable,
  kTemplateWithoutPods,
  kTemplateWithoutConditions,
  kTemplateWithoutHostname,
  kTemplateHostnameVaries,
  kTemplateZoneVaries,
  kTemplateDiffersFromMembers,
  kEmptyOptions,
  kDefaultsNotEchoed,
  kDefaultsOverridden,
  kDefaultsRequired,
  kBadAmount,
  kZeroPrice,
  kPriceIgnoresPeriod,
  // Growing and shrinking.
  kGroupNotAtRest,
  kIncreaseBlocks,
  kCallsSerialised,
  kStaleUntilRefresh,
  kTargetLags,
  kTargetRisesInSteps,
  kTargetFallsBack,
  kInstancesLag,
  kSettleTimeTooShort,
  kWrongIncrease,
  kFailedPartWay,
  kFailedAfterEffect,
  kRunningAtOnce,
  kNoShrinking,
  kNoEffect,
  kDeleteKeepsTarget,
  kDeletedStaysListed,
  kLeftOver,
};
inline constexpr size_t kCodeCount = static_cast<size_t>(Code::kLeftOver) + 1;

// Why something was not checked.
enum class Gap : uint8_t {
  kNoGroupList,
  kOutOfTime,
  kKeptTimingOut,
  kPluginDown,
  kNoNodesGiven,
  kNoProviderId,
  kNoInstanceListed,
  kSampled,
  kNothingToPrice,
  kReadOnly,
  kGroupUnreadable,
  kRoomForOne,
  kIncreaseWasQuick,
  kNothingToDelete,
  kDecreaseUnsafe,
  kNeverCalled,
};
inline constexpr size_t kGapCount = static_cast<size_t>(Gap::kNeverCalled) + 1;

enum class WireForm : uint8_t { kUnknown, kOld, kNew, kBoth };

// These names are stable. An Rpc's is the protocol's.
const char* NameOf(Rpc rpc);
const char* NameOf(Severity severity);
const char* NameOf(Code code);
const char* NameOf(Gap gap);
const char* NameOf(WireForm form);

Severity SeverityOf(Code code);

// Both texts are short, and safe to show.
struct Example {
  std::string subject;  // A group, instance or node, if it is about one.
  std::string seen;     // The values or the error that show it, if the code does not say all.

  bool operator==(const Example&) const = default;
};

// Every time that one call showed one thing.
struct Finding {
  Rpc rpc;
  Code code;
  int64_t count = 0;
  std::vector<Example> examples;  // The first few that differ.
};

struct Skip {
  Rpc rpc;
  Gap gap;
  int64_t count = 0;  // Of calls, instances or nodes. 0 where there is nothing to count.
};

struct Mutation {
  Rpc rpc;
  int32_t delta = 0;                   // What it should do to the target.
  std::vector<std::string> instances;  // To delete.
  absl::Status answer;
  bool may_yet_act = false;  // It was neither refused nor seen to take effect.
};

// How long after a call's answer the plugin's reads first showed all of it, to within one reading.
// Absent if they never did.
struct Lag {
  std::optional<absl::Duration> Longest() const;

  std::optional<absl::Duration> target;     // After IncreaseSize.
  std::optional<absl::Duration> instances;  // Likewise.
  std::optional<absl::Duration> deletion;   // The target, after DeleteNodes.
};

// What was done to the one group that may be changed, and how it ended.
struct Exercise {
  bool Restored() const;
  // Absent if the increase never showed, and what did show came in time.
  std::optional<bool> SettleTimeCoversLag() const;

  std::string group;
  int32_t target_before = 0;
  std::vector<Mutation> mutations;
  std::optional<int32_t> target_after;  // Absent if the group could not be read at the end.
  // Against the start, at the last reading that succeeded.
  std::vector<std::string> extra_instances;
  std::vector<std::string> missing_instances;
  Lag lag;
  absl::Duration settle_time;
};

struct Report {
  int64_t Count(Severity severity) const;

  WireForm wire_form = WireForm::kUnknown;
  int64_t groups = 0;
  int64_t instances = 0;
  std::vector<int64_t> calls = std::vector<int64_t>(kRpcCount);  // How many were sent, by Rpc.
  std::vector<Finding> findings;                                 // By call, then gravest first.
  std::vector<Skip> skipped;                                     // By call.
  std::optional<Exercise> exercise;                              // Absent if nothing was changed.
};

}  // namespace plimsoll::cloudprovider::check
