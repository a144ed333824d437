#include "autoscaler/scheduling/shape_compiler.h"

#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/requests.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

constexpr char kAnyAddress[] = "0.0.0.0";

}  // namespace

void RegisterNodeRequirements(const Shape& shape, bool seeks_node, NodeClasses& classes) {
  const kube::PodSpec& spec = shape.pod->spec;
  for (const kube::SpreadConstraint& rule : spec.spread) classes.MentionKey(rule.topology_key);
  if (!seeks_node) return;
  classes.Mention(spec.node_selector);
  if (spec.node_affinity) classes.Mention(*spec.node_affinity);
  for (const kube::PreferredNodeTerm& preferred : spec.preferred_nodes)
    classes.Mention(preferred.term);
  for (const std::string& feature : spec.required_features) classes.MentionFeature(feature);
  if (shape.volumes == nullptr) return;
  for (const kube::NodeSelector& selector : shape.volumes->binding) classes.Mention(selector);
  for (const kube::NodeSelector& selector : shape.volumes->zones) classes.Mention(selector);
}

ShapeCompiler::ShapeCompiler(NodeClasses& classes, Interner<ClassSet>& class_sets)
    : classes_(classes), class_sets_(class_sets) {
  for (const char* name : {kube::kCpu, kube::kMemory, kube::kPods}) columns_.Intern({name, false});
  ClassSet none = classes.All();
  class_sets_.Intern(none -= classes.All());  // Number 0, which a Shape starts with.
}

void ShapeCompiler::Compile(Shape& shape, const kube::ResourceList& requests, bool seeks_node) {
  AddRequests(shape, requests);
  AddTokens(shape);
  if (seeks_node) AddVerdicts(shape);
}

SharedVolume ShapeCompiler::Share(const Attachment& attachment) {
  return {tokens_.Intern("volume " + attachment.volume),
          columns_.Intern({attachment.driver, true})};
}

void ShapeCompiler::AddRequests(Shape& shape, const kube::ResourceList& requests) {
  for (const auto& [name, quantity] : requests) {
    const int64_t amount = SchedulerAmount(name, quantity);
    if (amount == 0) continue;
    const ColumnId column = columns_.Intern({name, false});
    shape.requests.push_back({column, amount});
    if (column == kCpuColumn) shape.cpu = amount;
    if (column == kMemoryColumn) shape.memory = amount;
  }
  shape.requests.push_back({kPodsColumn, 1});
  if (shape.volumes == nullptr) return;
  for (const auto& [driver, count] : shape.volumes->own_attachments) {
    shape.requests.push_back({columns_.Intern({driver, true}), count});
  }
}

void ShapeCompiler::AddTokens(Shape& shape) {
  for (const kube::HostPort& port : shape.pod->spec.host_ports) {
    const std::string name = absl::StrCat("port ", port.protocol, " ", port.port);
    const TokenId on_some_address = tokens_.Intern(name);
    const TokenId on_this_address = tokens_.Intern(absl::StrCat(name, " ", port.ip));
    shape.ports_held.insert(shape.ports_held.end(), {on_some_address, on_this_address});
    if (port.ip == kAnyAddress) {
      shape.ports_needed_free.push_back(on_some_address);
    } else {
      shape.ports_needed_free.push_back(on_this_address);
      shape.ports_needed_free.push_back(tokens_.Intern(absl::StrCat(name, " ", kAnyAddress)));
    }
  }
  if (shape.volumes != nullptr) {
    for (const Attachment& attachment : shape.volumes->shared_attachments) {
      shape.shared_volumes.push_back(Share(attachment));
    }
    for (const std::string& claim : shape.volumes->single_pod_claims) {
      shape.single_pod_claims.push_back(tokens_.Intern("single pod " + claim));
    }
    for (const std::string& claim : shape.volumes->single_node_claims) {
      shape.single_node_claims.push_back(tokens_.Intern("single node " + claim));
    }
  }
  shape.has_tokens = !shape.ports_held.empty() || !shape.shared_volumes.empty() ||
                     !shape.single_pod_claims.empty() || !shape.single_node_claims.empty();
}

ClassSet ShapeCompiler::MatchingAll(const std::vector<kube::NodeSelector>& selectors) const {
  ClassSet matching = classes_.All();
  for (const kube::NodeSelector& selector : selectors) matching &= classes_.Matching(selector);
  return matching;
}

void ShapeCompiler::AddVerdicts(Shape& shape) {
  const kube::PodSpec& spec = shape.pod->spec;
  ClassSet allowed = classes_.All();
  const auto require = [&](const ClassSet& passing) {
    allowed &= passing;
    return class_sets_.Intern(passing);
  };
  const bool ignores_cordon = Tolerates(spec.tolerations, {.key = kube::kUnschedulableTaint});
  shape.cordon_allows = require(ignores_cordon ? classes_.All() : classes_.Uncordoned());
  shape.taints_allow = require(classes_.Tolerated(spec.tolerations));
  ClassSet selected = classes_.Matching(spec.node_selector);
  if (spec.node_affinity) selected &= classes_.Matching(*spec.node_affinity);
  shape.affinity_allows = require(selected);
  shape.features_allow = require(classes_.Declaring(spec.required_features));
  for (const auto& [weight, term] : spec.preferred_nodes)
    shape.preferred_nodes.push_back({class_sets_.Intern(classes_.Matching(term)), weight});
  if (shape.volumes == nullptr) {
    shape.binding_allows = shape.zones_allow = require(classes_.All());
  } else {
    shape.binding_allows = require(MatchingAll(shape.volumes->binding));
    shape.zones_allow = require(MatchingAll(shape.volumes->zones));
    shape.refused_everywhere = shape.volumes->refuser;
  }

  if (shape.refused_everywhere == Filter::kPasses) shape.allowed = class_sets_.Intern(allowed);
}

}  // namespace plimsoll::autoscaler
