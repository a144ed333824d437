#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cloudprovider/check/enum_table.h"
#include "cloudprovider/check/steps.h"
#include "cloudprovider/grpc/messages.h"
#include "cloudprovider/grpc/objects.h"
#include "kube/well_known.h"

namespace plimsoll::cloudprovider::check {
namespace {

// A plugin that picks one of two zones at random gives the same one this often once in 128 runs.
constexpr int kReadsForZone = 8;
// Past this many calls each further group gets two, so that the time lasts for all of them.
constexpr int64_t kManyCalls = 200;

struct Template {
  kube::Node node;
  bool has_conditions = false;
};

std::optional<Template> ReadTemplate(Session& session, const std::string& group) {
  const auto request = RequestFor<pb::NodeGroupTemplateNodeInfoRequest>(group);
  pb::NodeGroupTemplateNodeInfoResponse reply;
  if (!session.Ask(Rpc::kTemplate, group, request, reply)) return std::nullopt;
  session.SawForms(Rpc::kTemplate, group, !reply.nodeinfo().empty(), !reply.nodebytes().empty());
  if (TemplateIn(reply).empty()) {
    session.Found(Rpc::kTemplate, Code::kEmptyTemplate, group);
    return std::nullopt;
  }
  wire::Node encoded;
  if (!session.Decode(Rpc::kTemplate, group, TemplateIn(reply), encoded)) return std::nullopt;
  absl::StatusOr<kube::Node> node = ReadNode(encoded);
  if (node.ok()) return Template{*std::move(node), !encoded.status().conditions().empty()};
  session.Found(Rpc::kTemplate, Code::kUndecodable, group, std::string(node.status().message()));
  return std::nullopt;
}

bool Has(const kube::ResourceList& resources, const char* name) {
  const auto found = resources.find(name);
  return found != resources.end() && found->second != kube::Quantity();
}

std::string ZoneOf(const kube::Node& node) {
  const std::string zone = FindOr(node.meta.labels, "topology.kubernetes.io/zone");
  return zone.empty() ? FindOr(node.meta.labels, "failure-domain.beta.kubernetes.io/zone") : zone;
}

void CheckSteadiness(Session& session, const std::string& group, const kube::Node& first) {
  const std::string hostname = FindOr(first.meta.labels, kube::kHostnameLabel);
  const std::string zone = ZoneOf(first);
  const auto varies = [&](Code code, const std::string& was, const std::string& is) {
    if (was.empty() || was == is) return false;
    session.Found(Rpc::kTemplate, code, group, absl::StrCat(Quote(was), ", then ", Quote(is)));
    return true;
  };
  const bool thorough = !zone.empty() && RowOf(session.report().calls, Rpc::kTemplate) < kManyCalls;
  for (int read = 1; read < (thorough ? kReadsForZone : 2); ++read) {
    const std::optional<Template> next = ReadTemplate(session, group);
    if (!next) return;
    if (read == 1)
      varies(Code::kTemplateHostnameVaries, hostname,
             FindOr(next->node.meta.labels, kube::kHostnameLabel));
    if (varies(Code::kTemplateZoneVaries, zone, ZoneOf(next->node))) return;
  }
}

// Machines of one type differ by a few pages of memory.
bool IsWellAbove(const kube::Quantity& a, const kube::Quantity& b) {
  return a.MilliValue() - b.MilliValue() > b.MilliValue() / 100;
}

// The first thing that would change what a new node is charged, or which pods it takes.
std::optional<std::string> Difference(const kube::Node& model, const kube::Node& member) {
  const auto differs = [&](const std::string& what, const std::string& is, const std::string& was) {
    return absl::StrCat(Printable(member.meta.name), " has ", Printable(what), " ", Printable(is),
                        ", the template ", was.empty() ? "none" : Printable(was));
  };
  for (const auto& [key, value] : model.meta.labels) {
    const std::string own = FindOr(member.meta.labels, key);
    if (key != kube::kHostnameLabel && !own.empty() && own != value)
      return differs(key, own, value);
  }
  for (const auto& [name, amount] : member.capacity) {
    const auto promised = model.capacity.find(name);
    const bool named = promised != model.capacity.end();
    // A template need name no storage or huge pages, but a quota on devices depends on it.
    if (named ? IsWellAbove(amount, promised->second)
              : name.find('/') != std::string::npos && !amount.IsZero()) {
      return differs("capacity." + name, amount.ToString(),
                     named ? promised->second.ToString() : "");
    }
  }
  for (const auto& [name, promised] : model.allocatable) {
    const auto own = member.allocatable.find(name);
    if (own != member.allocatable.end() && IsWellAbove(promised, own->second))
      return differs("allocatable." + name, own->second.ToString(), promised.ToString());
  }
  return std::nullopt;
}

}  // namespace

std::optional<NodeRef> CheckTemplate(Session& session, const SurveyedGroup& surveyed) {
  const std::string& group = surveyed.group.id;
  const std::optional<Template> first = ReadTemplate(session, group);
  if (!first) return std::nullopt;
  const auto found = [&](Code code, const std::string& seen = "") {
    session.Found(Rpc::kTemplate, code, group, seen);
  };
  const kube::Node& node = first->node;
  const auto is_withheld = [&](const char* name) {
    return Has(node.capacity, name) && !Has(node.allocatable, name);
  };
  if (!Has(node.capacity, kube::kCpu) && !Has(node.capacity, kube::kMemory)) {
    found(Code::kTemplateWithoutCapacity);
  } else if (is_withheld(kube::kCpu) || is_withheld(kube::kMemory)) {
    found(Code::kTemplateWithoutAllocatable);
  } else if (!Has(node.allocatable, kube::kPods)) {
    found(Code::kTemplateWithoutPods);
  }
  if (!first->has_conditions) found(Code::kTemplateWithoutConditions);

  if (FindOr(node.meta.labels, kube::kHostnameLabel).empty()) found(Code::kTemplateWithoutHostname);
  CheckSteadiness(session, group, node);

  for (const kube::Node* member : surveyed.nodes) {
    const std::optional<std::string> seen =
        member->ready ? Difference(node, *member) : std::nullopt;
    if (!seen) continue;
    found(Code::kTemplateDiffersFromMembers, *seen);
    break;
  }
  return RefTo(node);
}

}  // namespace plimsoll::cloudprovider::check
