// The steps of a check, and what they hand on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "cloudprovider/check/check.h"
#include "cloudprovider/check/session.h"
#include "plimsoll/cloudprovider/cloud_provider.h"

namespace plimsoll::cloudprovider::check {

struct SurveyedGroup {
  Group group;
  bool listed = false;                 // Whether its instances could be read.
  std::vector<std::string> instances;  // Those that are not being deleted and have not failed.
  std::optional<NodeRef> member;       // A Node of the group, or else an instance.
  std::vector<const kube::Node*> nodes;
};

struct Survey {
  std::vector<std::string> order;     // The IDs as NodeGroups gave them.
  std::vector<SurveyedGroup> groups;  // Sorted, and less those with a bad ID or sizes.
  absl::flat_hash_map<std::string, size_t> group_by_instance;  // Indexes `groups`.
};

// groups.cc: the calls that every plugin must offer.
std::optional<Survey> ListGroups(Session& session);
void CheckSizesAndInstances(Session& session, Survey& survey);
void CheckGpuCalls(Session& session);
void CheckGroupOrder(Session& session, const Survey& survey);
void CheckUnknownGroup(Session& session);
void CheckConcurrentReads(Session& session, const Survey& survey);

std::optional<int32_t> ReadTarget(Session& session, const std::string& group);
std::string SizesOf(const Group& group);
// Whether an instance's ID says that it stands for a machine that does not exist yet.
bool IsPlaceholder(const std::string& id);

// membership.cc: whether Nodes, instances and NodeGroupForNode agree. Finds each group a member.
void CheckMembership(Session& session, const std::vector<kube::Node>& nodes,
                     const CanonicalId& canonical_id, Survey& survey);

// templates.cc. Returns the group's template, if there is one.
std::optional<NodeRef> CheckTemplate(Session& session, const SurveyedGroup& group);

// optional_calls.cc: templates, options and prices.
void CheckOptionalCalls(Session& session, const Survey& survey);

// exercise.cc. Fails, as InvalidArgument and before any mutation, if the group has no room.
absl::Status GrowAndShrink(Session& session, const Group& group, const Survey& survey,
                           const std::vector<kube::Node>& nodes, const ExerciseOptions& options);

}  // namespace plimsoll::cloudprovider::check
