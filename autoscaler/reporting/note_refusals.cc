#include "autoscaler/reporting/note_refusals.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/clock.h"

namespace plimsoll::autoscaler {
namespace {

// The same for requests that differ only in their query, namespace or object's name.
std::string KindOfCall(const std::string& method, const std::string& path) {
  std::vector<std::string> parts =
      absl::StrSplit(path.substr(0, path.find('?')), '/', absl::SkipEmpty());
  // After api/VERSION or apis/GROUP/VERSION comes [namespaces/NAME/]RESOURCE[/NAME[/SUBRESOURCE]].
  for (size_t name = path.starts_with("/api/") ? 3 : 4; name < parts.size(); name += 2)
    parts[name] = "*";
  return absl::StrCat(method, " ", absl::StrJoin(parts, "/"));
}

class NotingClient final : public kube::Client {
 public:
  NotingClient(kube::Client& client, const std::vector<kube::Collection>& collections,
               MissingRules& rules)
      : client_(client), rules_(rules) {
    for (const kube::Collection& collection : collections) {
      if (collection.optional && !collection.asked_for)
        optional_.insert(KindOfCall("GET", collection.path));
    }
  }

  absl::StatusOr<std::string> Send(const kube::Call& call) override {
    absl::StatusOr<std::string> answer = client_.Send(call);
    const std::string kind = KindOfCall(call.method, call.path);
    // Steering tells of its own refusals, and can be done without.
    if (!optional_.contains(kind) && call.lane != kube::Lane::kSteering)
      rules_.Note(kind, answer.status(), Uptime());
    return answer;
  }

  absl::Status Stream(const std::string& path, absl::Duration timeout,
                      const std::atomic<bool>& stop, absl::FunctionRef<void()> on_open,
                      absl::FunctionRef<bool(std::string_view)> on_line) override {
    const std::string kind = KindOfCall("WATCH", path);
    const auto opened = [&] {
      rules_.Note(kind, absl::OkStatus(), Uptime());
      on_open();
    };
    absl::Status ended = client_.Stream(path, timeout, stop, opened, on_line);
    rules_.Note(kind, ended, Uptime());
    return ended;
  }

  void Cancel(kube::Lane lane) override { client_.Cancel(lane); }

 private:
  kube::Client& client_;
  MissingRules& rules_;
  std::set<std::string> optional_;
};

class NotingProvider final : public cloudprovider::CloudProvider {
 public:
  using Group = cloudprovider::Group;
  using GroupOptions = cloudprovider::GroupOptions;
  using NodeRef = cloudprovider::NodeRef;

  NotingProvider(CloudProvider& provider, MissingRules& rules)
      : provider_(provider), rules_(rules) {}

  std::string Name() const override { return provider_.Name(); }
  absl::Status Refresh() override { return Note("Refresh", provider_.Refresh()); }
  absl::Status Cleanup() override { return provider_.Cleanup(); }
  absl::StatusOr<std::vector<Group>> NodeGroups() override {
    return Note("NodeGroups", provider_.NodeGroups());
  }
  absl::StatusOr<std::optional<Group>> NodeGroupForNode(const NodeRef& node) override {
    return Note("NodeGroupForNode", provider_.NodeGroupForNode(node));
  }
  absl::StatusOr<int32_t> TargetSize(const std::string& group) override {
    return Note("TargetSize " + group, provider_.TargetSize(group));
  }
  absl::StatusOr<std::vector<cloudprovider::Instance>> Instances(
      const std::string& group) override {
    return Note("Instances " + group, provider_.Instances(group));
  }
  absl::Status IncreaseSize(const std::string& group, int32_t delta) override {
    return Note("IncreaseSize " + group, provider_.IncreaseSize(group, delta));
  }
  absl::Status DeleteNodes(const std::string& group, const std::vector<NodeRef>& nodes) override {
    return Note("DeleteNodes " + group, provider_.DeleteNodes(group, nodes));
  }
  absl::Status DecreaseTargetSize(const std::string& group, int32_t delta) override {
    return Note("DecreaseTargetSize " + group, provider_.DecreaseTargetSize(group, delta));
  }
  absl::StatusOr<kube::Node> Template(const std::string& group) override {
    return Note("Template " + group, provider_.Template(group));
  }
  absl::StatusOr<GroupOptions> Options(const std::string& group,
                                       const GroupOptions& defaults) override {
    return Note("Options " + group, provider_.Options(group, defaults));
  }
  absl::StatusOr<double> NodePrice(const NodeRef& node, absl::Time start, absl::Time end) override {
    return Note("NodePrice", provider_.NodePrice(node, start, end));
  }
  absl::StatusOr<double> PodPrice(const kube::Pod& pod, absl::Time start, absl::Time end) override {
    return Note("PodPrice", provider_.PodPrice(pod, start, end));
  }
  absl::StatusOr<std::string> GpuLabel() override { return Note("GpuLabel", provider_.GpuLabel()); }
  absl::StatusOr<std::vector<std::string>> GpuTypes() override {
    return Note("GpuTypes", provider_.GpuTypes());
  }

 private:
  absl::Status Note(const std::string& call, absl::Status answer) {
    rules_.Note(call, answer, Uptime());
    return answer;
  }
  template <typename T>
  absl::StatusOr<T> Note(const std::string& call, absl::StatusOr<T> answer) {
    rules_.Note(call, answer.status(), Uptime());
    return answer;
  }

  CloudProvider& provider_;
  MissingRules& rules_;
};

}  // namespace

std::unique_ptr<kube::Client> NoteRefusals(kube::Client& client,
                                           const std::vector<kube::Collection>& collections,
                                           MissingRules& rules) {
  return std::make_unique<NotingClient>(client, collections, rules);
}

std::unique_ptr<cloudprovider::CloudProvider> NoteRefusals(cloudprovider::CloudProvider& provider,
                                                           MissingRules& rules) {
  return std::make_unique<NotingProvider>(provider, rules);
}

}  // namespace plimsoll::autoscaler
