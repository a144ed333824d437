#include "kube/manifest/uncounted.h"

#include <algorithm>
#include <limits>
#include <map>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "kube/workload_pods.h"

namespace plimsoll::kube {
namespace {

constexpr int kMostDepth = 6;
constexpr char kCronJob[] = "CronJob";

bool IsOneOf(std::string_view word, Field::Words words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// Another project's object may have any shape, and that is no error.
std::string_view TextAt(Field field, Field::Words path) {
  for (const std::string_view key : path) {
    if (!field.IsMapping()) return "";
    field = field[key];
  }
  return field.IsMapping() || field.IsList() ? "" : field.Text();
}

bool TellsOfPods(Field member) {
  if (!member) return false;
  if (IsOneOf(member.key(), {"containers", "container", "podTemplate", "podTemplateRef", "podSpec",
                             "podSets", "nodeSets", "jobTemplate", "scaleTargetRef", "replicas",
                             "replicaCount", "minReplicas", "instances", "numberOfInstances",
                             "members", "clusterSize", "image", "imageName"}))
    return true;
  return member.key() == "requests" &&
         !(TextAt(member, {"cpu"}).empty() && TextAt(member, {"memory"}).empty());
}

bool MentionsPods(Field field, int depth) {
  if (depth > kMostDepth || !(field.IsMapping() || field.IsList())) return false;
  const bool mapping = field.IsMapping();
  for (const Field part :
       mapping ? field.Members() : field.Items(std::numeric_limits<size_t>::max())) {
    if ((mapping && TellsOfPods(part)) || MentionsPods(part, depth + 1)) return true;
  }
  return false;
}

// These speak of pods or replicas, and make none.
bool IsKnownToMakeNoPods(std::string_view group, std::string_view kind) {
  for (const char* ending : {"Policy", "Template", "Class", "Definition", "Binding", "Member"}) {
    if (kind.ends_with(ending)) return true;
  }
  const bool built_in =
      (!group.empty() && group.find('.') == std::string_view::npos) || group.ends_with(".k8s.io");
  return built_in || group.ends_with("cluster.x-k8s.io") || group.starts_with("karpenter.") ||
         group.ends_with("gatekeeper.sh");
}

// What is not counted of the object, or empty if there is nothing.
std::string Describe(Field object, std::string_view group, std::string_view kind) {
  if (kind == kCronJob) {
    if (TextAt(object, {"spec", "suspend"}) == "true") return "";
    const std::string_view schedule = TextAt(object, {"spec", "schedule"});
    return absl::StrCat("its Jobs bring pods only while they run",
                        schedule.empty() ? "" : ", on the schedule " + Quote(schedule));
  }
  if (kind == "VerticalPodAutoscaler") {
    const bool off = TextAt(object, {"spec", "updatePolicy", "updateMode"}) == "Off";
    return off ? "" : "it may change what pods request";
  }
  if (IsKnownToMakeNoPods(group, kind)) return "";
  // These bring pods with no word of them.
  const bool known =
      !group.empty() && IsOneOf(kind, {"Prometheus", "Alertmanager", "HelmRelease", "HelmChart",
                                       "Application", "RabbitmqCluster"});
  if (!known && !MentionsPods(object["spec"], 0)) return "";
  return "its controller may make pods, and this kind is not read";
}

void ListPodMakers(ObjectSet& all) {
  if (all.pod_makers.empty()) return;
  absl::flat_hash_set<std::string_view> dumped;  // Namespaces, and "" for the cluster.
  for (const Pod& pod : all.manifests.objects.pods) dumped.insert(pod.meta.namespace_name);
  if (!dumped.empty()) dumped.insert("");
  for (const ObjectSet::PodMaker& maker : all.pod_makers) {
    // A stored object's controller has acted already, so its pods were dumped with the others.
    const bool shown = !maker.meta.uid.empty() && maker.kind != kCronJob &&
                       dumped.contains(maker.meta.namespace_name);
    if (shown || maker.message.empty()) continue;
    all.manifests.uncounted.push_back({ObjectName(maker.kind, maker.meta), maker.message});
  }
}

void ListResizes(ObjectSet& all) {
  using enum AdmissionRequest::Resize;
  for (size_t i = 0; i < all.pod_admissions.size(); ++i) {
    const AdmissionRequest::Resize resize = all.pod_admissions[i].resize;
    if (resize == kNone) continue;
    const Pod& pod = all.manifests.objects.pods[i];
    if (pod.phase == Pod::Phase::kFinished || pod.meta.deleted) continue;
    all.manifests.uncounted.push_back(
        {ObjectName("Pod", pod.meta),
         absl::StrCat(resize == kDeferred ? "its resize waits for room on node "
                                          : "its resize can never fit node ",
                      pod.node_name, "; if it is made again at that size, it needs another")});
  }
}

}  // namespace

void NotePodMaker(Field object, std::string_view group, std::string_view kind, ObjectSet& all) {
  const std::string_view hook = TextAt(object, {"metadata", "annotations", "helm.sh/hook"});
  std::string message = hook.starts_with("test") ? "" : Describe(object, group, kind);
  // A suspended CronJob is kept, since it may replace one that is not.
  if (message.empty() && kind != kCronJob) return;
  const auto metadata = [&](std::string_view key) { return TextAt(object, {"metadata", key}); };
  ObjectMeta meta{.name = std::string(metadata(metadata("name").empty() ? "generateName" : "name")),
                  .namespace_name = std::string(metadata("namespace")),
                  .uid = std::string(metadata("uid"))};
  if (meta.namespace_name.empty() && meta.uid.empty())
    meta.namespace_name = object.DefaultNamespace();
  all.pod_makers.push_back({std::move(meta), std::string(kind), std::move(message)});
}

void ListUncounted(ObjectSet& all) {
  ListPodMakers(all);
  ListResizes(all);
  const Objects& objects = all.manifests.objects;
  std::map<std::string, std::string> waiting;
  for (const Pod& pod : objects.pods) {
    if (pod.spec.has_scheduling_gates && !pod.meta.deleted && pod.phase != Pod::Phase::kFinished)
      waiting[OwnerName(pod)] = "a scheduling gate holds it back";
  }
  for (size_t i = 0; i < objects.workloads.size(); ++i) {
    const Workload& workload = objects.workloads[i];
    if (all.workload_sources[i].suspended) {
      waiting[ObjectName(workload.kind, workload.meta)] = "it is suspended";
    } else if (workload.pod_template.spec.has_scheduling_gates && workload.meta.uid.empty() &&
               workload.replicas > 0) {
      waiting[ObjectName(workload.kind, workload.meta)] = "a scheduling gate holds it back";
    }
  }
  for (const auto& [object, why] : waiting)
    all.manifests.uncounted.push_back({object, why + ", and it will need room once it is let go"});
}

}  // namespace plimsoll::kube
