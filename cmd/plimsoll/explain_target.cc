#include "cmd/plimsoll/explain_target.h"

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "kube/workload_pods.h"

namespace plimsoll::cli {
namespace {

using absl::InvalidArgumentError;
using absl::StrCat;

struct Name {
  std::string kind;  // Empty is any.
  std::string scope;
  std::string name;
};

// Takes kubectl's spellings, such as deploy, deployments and deployment.apps.
std::optional<std::string> KindNamed(const std::string& word) {
  constexpr std::pair<const char*, const char*> kShortNames[] = {
      {"Pod", "po"},       {"Deployment", "deploy"}, {"StatefulSet", "sts"},
      {"DaemonSet", "ds"}, {"ReplicaSet", "rs"},     {"ReplicationController", "rc"},
      {"Job", "job"}};
  const std::string given = absl::AsciiStrToLower(word.substr(0, word.find('.')));
  for (const auto& [kind, short_name] : kShortNames) {
    const std::string lower = absl::AsciiStrToLower(kind);
    if (given == short_name || given == lower || given == lower + 's') return kind;
  }
  return std::nullopt;
}

// The ways to read `text`. A namespace may be called "jobs", so that reading comes first.
std::vector<Name> Readings(const std::string& text, const std::string& default_namespace) {
  const std::vector<std::string> parts = absl::StrSplit(text, '/');
  if (parts.size() == 1) return {{"", default_namespace, text}};
  const std::optional<std::string> kind = KindNamed(parts[0]);
  if (parts.size() == 3) return {{kind.value_or(parts[0]), parts[1], parts[2]}};
  std::vector<Name> readings = {{"", parts[0], text.substr(parts[0].size() + 1)}};
  if (parts.size() == 2 && (kind || absl::ascii_isupper(text[0])))
    readings.push_back({kind.value_or(parts[0]), default_namespace, parts[1]});
  return readings;
}

bool IsNamed(const Name& wanted, const std::string& kind, const std::string& scope,
             const std::string& name) {
  return wanted.name == name && wanted.scope == scope &&
         (wanted.kind.empty() || wanted.kind == kind);
}

// Of the workloads that have the name, in the input or only as their pods' owner.
std::set<std::string> KindsOf(const Name& wanted, const kube::Objects& objects) {
  std::set<std::string> kinds;
  const auto see = [&](const kube::OwnerReference& owner, const kube::ObjectMeta& beside) {
    if (IsNamed(wanted, owner.kind, beside.namespace_name, owner.name)) kinds.insert(owner.kind);
  };
  for (const kube::Workload& workload : objects.workloads)
    see({workload.kind, workload.meta.name}, workload.meta);
  // Typed pods often give their ReplicaSet the name of its Deployment.
  if (!kinds.empty()) return kinds;
  for (const kube::Pod& pod : objects.pods) {
    if (!pod.meta.controller) continue;
    see(*pod.meta.controller, pod.meta);
    see(kube::OwningWorkload(pod), pod.meta);
  }
  return kinds;
}

std::vector<size_t> PodsOwnedBy(const Name& owner, const std::vector<kube::Pod>& pods) {
  const kube::OwnerReference reference{owner.kind, owner.name};
  std::vector<size_t> owned;
  for (size_t i = 0; i < pods.size(); ++i) {
    const kube::ObjectMeta& meta = pods[i].meta;
    if (meta.controller && meta.namespace_name == owner.scope && !meta.deleted &&
        pods[i].phase != kube::Pod::Phase::kFinished &&
        (meta.controller == reference || kube::OwningWorkload(pods[i]) == reference))
      owned.push_back(i);
  }
  return owned;
}

absl::StatusOr<ExplainTarget> TargetFor(const Name& name, kube::Objects& objects) {
  const auto workload = absl::c_find_if(objects.workloads, [&](const kube::Workload& each) {
    return IsNamed(name, each.kind, each.meta.namespace_name, each.meta.name);
  });
  const bool known = workload != objects.workloads.end();
  const std::vector<size_t> own =
      known ? kube::SelectPods({&*workload}, objects.pods)[0] : PodsOwnedBy(name, objects.pods);
  ExplainTarget target{.workload = StrCat(name.kind, "/", name.scope, "/", name.name),
                       .pods = std::ssize(own)};
  for (const size_t i : own) {
    if (!kube::IsPending(objects.pods[i])) continue;
    const std::string pod = kube::QualifiedName(objects.pods[i].meta);
    if (target.pending++ == 0 || pod < target.pod) target.pod = pod;
  }
  if (target.pending > 0) return target;
  if (!known || name.kind == "DaemonSet") {
    return InvalidArgumentError(
        StrCat(Printable(target.workload), " has ", Count(target.pods, "pod"), ", none pending"));
  }
  std::vector<int32_t> one_more(objects.workloads.size());
  one_more[workload - objects.workloads.begin()] = 1;
  kube::AddMissingPods(one_more, objects);
  target.pod = kube::QualifiedName(objects.pods.back().meta);
  return target;
}

// Where else the name is, since the likeliest slip is a missing -n.
std::string Elsewhere(const Name& wanted, const kube::Objects& objects) {
  std::set<std::string> scopes;
  const auto see = [&](const std::string& kind, const kube::ObjectMeta& meta) {
    if (IsNamed(wanted, kind, wanted.scope, meta.name)) scopes.insert(meta.namespace_name);
  };
  for (const kube::Workload& workload : objects.workloads) see(workload.kind, workload.meta);
  for (const kube::Pod& pod : objects.pods) see("Pod", pod.meta);
  return scopes.empty() ? "" : "; there is one in the namespace " + Printable(*scopes.begin());
}

}  // namespace

absl::StatusOr<ExplainTarget> FindExplainTarget(const std::string& text,
                                                const std::string& default_namespace,
                                                kube::Objects& objects) {
  const std::vector<Name> readings = Readings(text, default_namespace);
  for (const Name& name : readings) {
    const auto is_it = [&](const kube::Pod& pod) {
      return IsNamed(name, "Pod", pod.meta.namespace_name, pod.meta.name);
    };
    if (absl::c_any_of(objects.pods, is_it))
      return ExplainTarget{StrCat(name.scope, "/", name.name)};
    const std::set<std::string> kinds = KindsOf(name, objects);
    if (kinds.size() == 1) return TargetFor({*kinds.begin(), name.scope, name.name}, objects);
    if (kinds.empty()) continue;
    return InvalidArgumentError(StrCat(Quote(text), " names a ", absl::StrJoin(kinds, " and a "),
                                       "; give KIND/NAMESPACE/NAME"));
  }
  const Name& name = readings.back();
  return InvalidArgumentError(
      StrCat("there is no ", name.kind.empty() ? "pod" : name.kind, " ", name.scope, "/", name.name,
             name.kind.empty() ? ", nor a workload of that name" : "", Elsewhere(name, objects)));
}

}  // namespace plimsoll::cli
