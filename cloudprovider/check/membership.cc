#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cloudprovider/check/steps.h"
#include "cloudprovider/grpc/messages.h"
#include "cloudprovider/instance_ref.h"

namespace plimsoll::cloudprovider::check {
namespace {

// A lookup may cost the plugin a call to its cloud.
constexpr size_t kLookupsInGroup = 10;  // Of its Nodes, and as many of its instances.
constexpr size_t kLookupsOfUnlistedNodes = 100;

// The group that the plugin names, whose ID is empty for "not mine". Nothing if the call failed.
std::optional<Group> Lookup(Session& session, const NodeRef& node) {
  pb::NodeGroupForNodeRequest request;
  *request.mutable_node() = ToWire(node);
  pb::NodeGroupForNodeResponse reply;
  if (!session.Ask(Rpc::kGroupForNode, node.name, request, reply)) return std::nullopt;
  return FromWire(reply.nodegroup());
}

void CheckOwner(Session& session, const NodeRef& node, const Group& owner, Code if_disowned) {
  const std::optional<Group> named = Lookup(session, node);
  if (!named) return;
  if (named->id != owner.id) {
    session.Found(Rpc::kGroupForNode, if_disowned, node.name,
                  absl::StrCat("listed in ", Quote(owner.id), ", answered ",
                               named->id.empty() ? "no group" : Quote(named->id)));
  } else if (named->min_size != owner.min_size || named->max_size != owner.max_size) {
    session.Found(Rpc::kGroupForNode, Code::kGroupSizesDiffer, owner.id,
                  absl::StrCat(SizesOf(*named), "; NodeGroups has ", SizesOf(owner)));
  }
}

// Calls `visit` for at most `most` of the items, spread evenly, and records the rest as skipped.
template <typename Item, typename Visit>
void ForSample(Session& session, const std::vector<Item>& items, size_t most, Visit visit) {
  const size_t taken = std::min(items.size(), most);
  for (size_t i = 0; i < taken; ++i) visit(items[i * items.size() / taken]);
  if (taken < items.size()) {
    session.Skipped(Rpc::kGroupForNode, Gap::kSampled, static_cast<int64_t>(items.size() - taken));
  }
}

struct Matches {
  std::vector<std::vector<const kube::Node*>> members;  // By group.
  std::vector<const kube::Node*> unlisted;
  absl::flat_hash_set<std::string> judged;  // Instances whose ID was held against a provider ID.
};

// An instance that is not listed by its Node's provider ID is most often listed by the Node's
// name, or by the last part of that ID.
Matches MatchNodes(Session& session, const std::vector<kube::Node>& nodes, const Survey& survey,
                   const CanonicalId& canonical_id) {
  Matches matches;
  matches.members.resize(survey.groups.size());
  const auto& listed = survey.group_by_instance;
  absl::flat_hash_map<std::string, std::string> by_canonical_id;
  if (!nodes.empty()) {
    for (const auto& [id, group] : listed) by_canonical_id[canonical_id(id)] = id;
  }
  for (const kube::Node& node : nodes) {
    const std::string& id = node.provider_id;
    auto found = listed.find(id);
    const auto respelt =
        found == listed.end() ? by_canonical_id.find(canonical_id(id)) : by_canonical_id.end();
    if (respelt != by_canonical_id.end()) found = listed.find(respelt->second);
    if (found == listed.end()) found = listed.find(node.meta.name);
    if (found == listed.end()) found = listed.find(id.substr(id.rfind('/') + 1));
    if (found == listed.end()) {
      matches.unlisted.push_back(&node);
      continue;
    }
    matches.members[found->second].push_back(&node);
    if (id.empty()) {
      session.Skipped(Rpc::kNodes, Gap::kNoProviderId, 1);
      continue;
    }
    matches.judged.insert(found->first);
    if (found->first != id) {
      const Code code = respelt == by_canonical_id.end() ? Code::kInstanceIdNotProviderId
                                                         : Code::kInstanceIdSpeltDifferently;
      session.Found(Rpc::kNodes, code, found->first, "the provider ID is " + Quote(id));
    }
  }
  return matches;
}

void CheckUnlisted(Session& session, const kube::Node& node, const Survey& survey) {
  const std::optional<Group> named = Lookup(session, RefTo(node));
  if (!named || named->id.empty()) return;
  const auto group = std::find_if(survey.groups.begin(), survey.groups.end(),
                                  [&](const auto& each) { return each.group.id == named->id; });
  if (group != survey.groups.end() && !group->listed) return;
  session.Found(
      Rpc::kNodes, Code::kNodeNotListed, node.meta.name,
      absl::StrCat("claimed by ", Quote(named->id), ", provider ID ", Quote(node.provider_id)));
}

}  // namespace

void CheckMembership(Session& session, const std::vector<kube::Node>& nodes,
                     const CanonicalId& canonical_id, Survey& survey) {
  if (nodes.empty()) session.Skipped(Rpc::kGroupForNode, Gap::kNoNodesGiven);
  if (survey.group_by_instance.empty()) session.Skipped(Rpc::kNodes, Gap::kNoInstanceListed);

  const NodeRef stranger{.provider_id = "plimsoll-probe://no-such-instance",
                         .name = "plimsoll-probe-no-such-node"};
  const std::optional<Group> claim = Lookup(session, stranger);
  const bool claims_all = claim && !claim->id.empty();
  if (claims_all) {
    session.Found(Rpc::kGroupForNode, Code::kClaimsEveryNode, stranger.name,
                  "claimed by " + Quote(claim->id));
  }

  const Matches matches = MatchNodes(session, nodes, survey, canonical_id);
  for (size_t i = 0; i < survey.groups.size(); ++i) {
    SurveyedGroup& group = survey.groups[i];
    group.nodes = matches.members[i];
    for (const std::string& id : group.instances) {
      if (absl::StrContains(id, "://") || matches.judged.contains(id)) continue;
      session.Found(Rpc::kNodes, Code::kBareInstanceId, id);
    }
    ForSample(session, matches.members[i], kLookupsInGroup, [&](const kube::Node* node) {
      CheckOwner(session, RefTo(*node), group.group, Code::kDisownsNode);
      if (!group.member) group.member = RefTo(*node);
    });
    ForSample(session, group.instances, kLookupsInGroup, [&](const std::string& id) {
      CheckOwner(session, RefToInstance({id}), group.group, Code::kDisownsInstance);
      if (!group.member) group.member = RefToInstance({id});
    });
  }
  if (claims_all) return;  // A claim then says nothing of a Node.
  ForSample(session, matches.unlisted, kLookupsOfUnlistedNodes,
            [&](const kube::Node* node) { CheckUnlisted(session, *node, survey); });
}

}  // namespace plimsoll::cloudprovider::check
