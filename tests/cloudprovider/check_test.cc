// The read-only checks. Each test names all that is found, so the other checks are seen to be
// quiet.
#include <atomic>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tests/cloudprovider/habit_plugin.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

using check::Severity;
using check::WireForm;
using TemplateReply = pb::NodeGroupTemplateNodeInfoResponse;
using WireOptions = pb::NodeGroupAutoscalingOptions;

constexpr char kTemplate[] = "NodeGroupTemplateNodeInfo";
constexpr char kOptions[] = "NodeGroupGetOptions";
constexpr char kPrice[] = "PricingNodePrice";

struct Plugin : HabitPlugin {
  void EditTemplates(const std::function<void(wire::Node&)>& edit) {
    Edit<TemplateReply>(kTemplate, [edit](TemplateReply& reply) {
      auto node = Parsed<wire::Node>(reply.nodebytes());
      edit(node);
      reply.set_nodebytes(node.SerializeAsString());
      reply.set_nodeinfo(reply.nodebytes());
    });
  }
  void EditOptions(const std::function<void(WireOptions&)>& edit) {
    Edit<pb::NodeGroupAutoscalingOptionsResponse>(
        kOptions, [edit](auto& reply) { edit(*reply.mutable_nodegroupautoscalingoptions()); });
  }
  void EditInstances(const std::function<void(pb::Instance&)>& edit) {
    Edit<pb::NodeGroupNodesResponse>("NodeGroupNodes", [edit](auto& reply) {
      for (pb::Instance& instance : *reply.mutable_instances()) edit(instance);
    });
  }
  // Answers NodeGroupForNode as if about the node that `edit` leaves.
  void EditLookups(const std::function<void(pb::ExternalGrpcNode&)>& edit) {
    habits["NodeGroupForNode"] = [this, edit](const std::string& bytes) {
      auto request = Parsed<pb::NodeGroupForNodeRequest>(bytes);
      edit(*request.mutable_node());
      return Honest("NodeGroupForNode", request.SerializeAsString());
    };
  }
  void ListBareIds() {
    EditInstances([](pb::Instance& each) {
      each.set_id(std::string(absl::StripPrefix(each.id(), "cloud://")));
    });
    EditLookups([](pb::ExternalGrpcNode& node) { node.clear_providerid(); });
  }
  void SpeakOnly(WireForm form) {
    const bool old_form = form == WireForm::kOld;
    Edit<TemplateReply>(kTemplate, [=](TemplateReply& reply) {
      old_form ? reply.clear_nodebytes() : reply.clear_nodeinfo();
    });
    EditOptions([=](WireOptions& all) {
      for (const int field : old_form ? std::vector{8, 9, 10} : std::vector{3, 4, 5}) {
        all.GetReflection()->ClearField(&all, all.GetDescriptor()->FindFieldByNumber(field));
      }
    });
    habits[kPrice] = [this, old_form](const std::string& bytes) {
      auto request = Parsed<pb::PricingNodePriceRequest>(bytes);
      old_form ? request.clear_starttimestamp() : request.clear_starttime();
      old_form ? request.clear_endtimestamp() : request.clear_endtime();
      return Honest(kPrice, request.SerializeAsString());
    };
  }
  void AddGroups(int count) {
    for (int i = 0; i < count; ++i) {
      const std::string id = absl::StrCat("many-", i);
      REQUIRE(cloud.AddGroup({{id, 0, 50}, Machine("t", {{"pool", id}}), 1}, {}, 30).ok());
    }
  }
  bool Passed() const { return report.Count(Severity::kError) == 0; }
};

TEST_CASE_METHOD(Plugin, "a plugin that keeps to the protocol draws nothing, and is only read") {
  CHECK(Check() == Names{});
  CHECK(report.wire_form == WireForm::kBoth);
  CHECK(report.groups == 2);
  CHECK(report.instances == 2);
  CHECK(mutations.empty());
  CHECK(Skipped() == Names{"NodeGroupIncreaseSize ReadOnly", "NodeGroupDeleteNodes ReadOnly",
                           "NodeGroupDecreaseTargetSize ReadOnly", "Cleanup NeverCalled"});
}

TEST_CASE_METHOD(Plugin, "habit: only the old wire form") {
  SpeakOnly(WireForm::kOld);
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo OldFormOnly", "NodeGroupGetOptions OldFormOnly",
                         "PricingNodePrice OldFormOnly"});
  CHECK(report.wire_form == WireForm::kOld);
  CHECK(Passed());
}

TEST_CASE_METHOD(Plugin, "habit: only the new wire form") {
  SpeakOnly(WireForm::kNew);
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo NewFormOnly", "NodeGroupGetOptions NewFormOnly",
                         "PricingNodePrice NewFormOnly"});
  CHECK(report.wire_form == WireForm::kNew);
}

TEST_CASE_METHOD(Plugin, "habit: an optional call, such as a price, is not offered") {
  const std::string rpc = GENERATE(kTemplate, kOptions, kPrice, "PricingPodPrice");
  Always(rpc, absl::UnimplementedError(""));
  CHECK(Check() == Names{rpc + " NotOffered"});
  CHECK(Passed());
}

TEST_CASE_METHOD(Plugin, "habit: not implemented arrives as UNKNOWN") {
  const std::string rpc = GENERATE(kTemplate, kOptions, kPrice, "PricingPodPrice");
  Always(rpc, absl::UnknownError("Not implemented"));
  CHECK(Check() == Names{rpc + " NotOfferedWithWrongCode"});
  CHECK_FALSE(Passed());
}

TEST_CASE_METHOD(Plugin, "habit: UNIMPLEMENTED also means no such group") {
  const std::string rpc = GENERATE("NodeGroupTargetSize", "NodeGroupNodes", kTemplate, kOptions);
  habits[rpc] = [&](const std::string& request) -> Reply {
    const Reply reply = Honest(rpc, request);
    return reply.ok() ? reply : absl::UnimplementedError("no such group");
  };
  CHECK(Check() == Names{rpc + " UnknownGroupUnimplemented"});
}

TEST_CASE_METHOD(Plugin, "habit: the price of any template is 0") {
  habits[kPrice] = [&](const std::string& request) -> Reply {
    if (Parsed<pb::PricingNodePriceRequest>(request).node().providerid().empty())
      return Double(1, 0);
    return Honest(kPrice, request);
  };
  CHECK(Check() == Names{"PricingNodePrice ZeroPrice"});
}

TEST_CASE_METHOD(Plugin, "habit: the price ignores the period") {
  Always(kPrice, Double(1, 0.5));
  CHECK(Check() == Names{"PricingNodePrice PriceIgnoresPeriod"});
  CHECK(report.findings[0].examples[0] == check::Example{"a", "0.5 for 1h, 0.5 for 72h"});
}

TEST_CASE_METHOD(Plugin, "habit: OK with no template") {
  Always(kTemplate, std::string());
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo EmptyTemplate"});
  CHECK(Skipped().contains("PricingNodePrice NothingToPrice"));
}

TEST_CASE_METHOD(Plugin, "habit: a template with empty capacity") {
  EditTemplates([](wire::Node& node) {
    node.mutable_status()->clear_capacity();
    node.mutable_status()->clear_allocatable();
  });
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo TemplateWithoutCapacity"});
}

TEST_CASE_METHOD(Plugin, "habit: a template with no allocatable") {
  EditTemplates([](wire::Node& node) { node.mutable_status()->clear_allocatable(); });
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo TemplateWithoutAllocatable"});
}

TEST_CASE_METHOD(Plugin, "habit: a template with no pods") {
  EditTemplates(
      [](wire::Node& node) { node.mutable_status()->mutable_allocatable()->erase("pods"); });
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo TemplateWithoutPods"});
}

TEST_CASE_METHOD(Plugin, "habit: the template's zone changes now and then") {
  std::atomic<int> calls = 0;
  EditTemplates([&](wire::Node& node) {
    (*node.mutable_metadata()->mutable_labels())["topology.kubernetes.io/zone"] =
        ++calls % 5 == 0 ? "b" : "a";
  });
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo TemplateZoneVaries"});
}

TEST_CASE_METHOD(Plugin, "habit: a template that differs from the members") {
  nodes[0].allocatable["cpu"] = kube::Quantity::FromMilli(3999);
  kube::Node& member = nodes[1];
  std::string seen;
  SECTION("in size") {
    member.capacity["cpu"] = kube::Quantity::FromValue(16);
    seen = "capacity.cpu 16, the template 4";
  }
  SECTION("in devices") {
    member.capacity["nvidia.com/gpu"] = kube::Quantity::FromValue(1);
    seen = "capacity.nvidia.com/gpu 1, the template none";
  }
  SECTION("in what pods may use") {
    member.allocatable["cpu"] = kube::Quantity::FromMilli(3920);
    seen = "allocatable.cpu 3920m, the template 4";
  }
  SECTION("in a label") {
    member.meta.labels["pool"] = "other";
    seen = "pool other, the template a";
  }
  REQUIRE(Check() == Names{"NodeGroupTemplateNodeInfo TemplateDiffersFromMembers"});
  CHECK(report.findings[0].examples.at(0).seen == "a-2 has " + seen);
}

TEST_CASE_METHOD(Plugin, "habit: IDs that are spelt otherwise than provider IDs") {
  nodes[0].provider_id = "cloud://A-1";
  options.canonical_id = [](const std::string& id) { return absl::AsciiStrToLower(id); };
  EditLookups([](pb::ExternalGrpcNode& node) {
    if (node.name() == "a-1") node.set_providerid("cloud://a-1");
  });
  CHECK(Check() == Names{"NodeGroupNodes InstanceIdSpeltDifferently"});
}

TEST_CASE_METHOD(Plugin, "habit: placeholders") {
  const std::string id = GENERATE("aws:///z/i-placeholder-a-0", "digitalocean://");
  EditInstances([&](pb::Instance& each) {
    if (each.id() == "cloud://a-2") each.set_id(id);
  });
  CHECK(Check().contains("NodeGroupNodes PlaceholderInstance"));
}

TEST_CASE_METHOD(Plugin, "habit: slow reads that wait for each other") {
  const bool serialised = GENERATE(true, false);
  std::mutex mutex;
  int calls = 0;
  // After those of the survey, one read comes alone and four together.
  Edit<pb::NodeGroupNodesResponse>("NodeGroupNodes", [&](auto&) {
    const std::lock_guard lock(mutex);
    if (++calls <= 4 || serialised) clock.Advance(absl::Seconds(1));
  });
  CHECK(Check() == (serialised ? Names{"NodeGroupNodes CallsSerialised"} : Names{}));
}

TEST_CASE_METHOD(Plugin, "habit: a template with no conditions") {
  EditTemplates([](wire::Node& node) { node.mutable_status()->clear_conditions(); });
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo TemplateWithoutConditions"});
}

TEST_CASE_METHOD(Plugin, "habit: a template with no host name") {
  EditTemplates([](wire::Node& node) {
    node.mutable_metadata()->mutable_labels()->erase("kubernetes.io/hostname");
  });
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo TemplateWithoutHostname"});
}

TEST_CASE_METHOD(Plugin, "habit: a template with a random host name") {
  std::atomic<int> serial = 0;
  EditTemplates([&](wire::Node& node) {
    (*node.mutable_metadata()->mutable_labels())["kubernetes.io/hostname"] = absl::StrCat(++serial);
  });
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo TemplateHostnameVaries"});
}

TEST_CASE_METHOD(Plugin, "habit: OK with no options") {
  Always(kOptions, std::string());
  CHECK(Check() == Names{"NodeGroupGetOptions EmptyOptions"});
}

TEST_CASE_METHOD(Plugin, "habit: a request without defaults is refused") {
  habits[kOptions] = [&](const std::string& request) -> Reply {
    if (Parsed<pb::NodeGroupAutoscalingOptionsRequest>(request).has_defaults())
      return Honest(kOptions, request);
    return absl::InvalidArgumentError("request fields were nil");
  };
  CHECK(Check() == Names{"NodeGroupGetOptions DefaultsRequired"});
}

TEST_CASE_METHOD(Plugin, "habit: options do not echo the defaults") {
  EditOptions([](WireOptions& all) { all.clear_scaledowngpuutilizationthreshold(); });
  CHECK(Check() == Names{"NodeGroupGetOptions DefaultsNotEchoed"});
  CHECK(report.findings[0].examples[0].seen == "scaleDownGpuUtilizationThreshold");
}

TEST_CASE_METHOD(Plugin, "options of the plugin's own are noted only if they leave no default") {
  EditOptions([](WireOptions& all) { all.set_scaledownutilizationthreshold(0.7); });
  CHECK(Check() == Names{});
  EditOptions([](WireOptions& all) { all = cloudprovider::ToWire(cloudprovider::GroupOptions()); });
  CHECK(Check() == Names{"NodeGroupGetOptions DefaultsOverridden"});
}

TEST_CASE_METHOD(Plugin, "habit: groups come in map order") {
  std::atomic<int> listings = 0;
  Edit<pb::NodeGroupsResponse>("NodeGroups", [&](auto& reply) {
    if (++listings % 8 == 0) reply.mutable_nodegroups()->SwapElements(0, 1);
  });
  CHECK(Check() == Names{"NodeGroups GroupOrderVaries"});
  CHECK(Passed());
}

TEST_CASE_METHOD(Plugin, "habit: NodeGroupForNode reports maxSize 0") {
  Edit<pb::NodeGroupForNodeResponse>(
      "NodeGroupForNode", [](auto& reply) { reply.mutable_nodegroup()->clear_maxsize(); });
  CHECK(Check() == Names{"NodeGroupForNode GroupSizesDiffer"});
}

TEST_CASE_METHOD(Plugin, "habit: it claims every node") {
  EditLookups([](pb::ExternalGrpcNode& node) { node.set_providerid("cloud://a-1"); });
  CHECK(Check() == Names{"NodeGroupForNode ClaimsEveryNode"});
}

TEST_CASE_METHOD(Plugin, "habit: not mine, for one of its own Nodes") {
  EditLookups([](pb::ExternalGrpcNode& node) {
    if (node.name() == "a-2") node.Clear();
  });
  CHECK(Check() == Names{"NodeGroupForNode DisownsNode"});
  CHECK(report.findings[0].examples ==
        std::vector<check::Example>{{"a-2", "listed in \"a\", answered no group"}});
}

TEST_CASE_METHOD(Plugin, "habit: it finds a group by the Node's name, so not for an instance") {
  EditLookups([](pb::ExternalGrpcNode& node) { node.clear_providerid(); });
  CHECK(Check() == Names{"NodeGroupForNode DisownsInstance"});
}

TEST_CASE_METHOD(Plugin, "habit: powered-off machines are listed as running") {
  Edit<pb::NodeGroupTargetSizeResponse>(
      "NodeGroupTargetSize", [](auto& reply) { reply.set_targetsize(reply.targetsize() / 2); });
  CHECK(Check() == Names{"NodeGroupNodes RunningBeyondTarget"});
}

TEST_CASE_METHOD(Plugin, "habit: the state is unspecified") {
  EditInstances([](pb::Instance& each) { each.clear_status(); });
  CHECK(Check() == Names{"NodeGroupNodes StateUnspecified"});
}

TEST_CASE_METHOD(Plugin, "habit: errorInfo is present and empty") {
  EditInstances([](pb::Instance& each) { each.mutable_status()->mutable_errorinfo(); });
  CHECK(Check() == Names{"NodeGroupNodes ErrorInfoWithoutCode"});
}

TEST_CASE_METHOD(Plugin, "habit: the instance list is always empty") {
  Always("NodeGroupNodes", std::string());
  CHECK(Check() == Names{"NodeGroupNodes NoInstances", "NodeGroupNodes NodeNotListed"});
  nodes.clear();
  CHECK(Check() == Names{"NodeGroupNodes NoInstances"});
}

TEST_CASE_METHOD(Plugin, "habit: instance IDs are bare names, which only Nodes can prove wrong") {
  ListBareIds();
  CHECK(Check() == Names{"NodeGroupNodes InstanceIdNotProviderId"});
  CHECK_FALSE(Passed());
  nodes.clear();
  CHECK(Check() == Names{"NodeGroupNodes BareInstanceId"});
  CHECK(Passed());
  CHECK(Skipped().contains("NodeGroupForNode NoNodesGiven"));
}

TEST_CASE_METHOD(Plugin, "a bare instance ID is right if it is the Node's provider ID") {
  ListBareIds();
  for (kube::Node& node : nodes) node.provider_id = node.meta.name;
  CHECK(Check() == Names{});
}

TEST_CASE_METHOD(Plugin, "habit: the GPU label is empty") {
  Always("GPULabel", std::string());
  CHECK(Check() == Names{"GPULabel EmptyGpuLabel"});
}

TEST_CASE_METHOD(Plugin, "a required call may not be refused, even as UNIMPLEMENTED") {
  const std::string rpc = GENERATE("Refresh", "NodeGroups", "NodeGroupTargetSize", "NodeGroupNodes",
                                   "NodeGroupForNode", "GPULabel", "GetAvailableGPUTypes");
  Always(rpc, GENERATE(absl::UnimplementedError(""), absl::UnavailableError("the cloud is away")));
  CHECK(Check() == Names{rpc + " CallFailed"});
  CHECK_FALSE(Passed());
}

TEST_CASE_METHOD(Plugin, "a wrong answer is named") {
  const auto group = [](const std::string& id, int min) {
    return Bytes(1, Bytes(1, id) + Varint(2, min) + Varint(3, 5));
  };
  const std::string honest = group("a", 0) + group("b", 0);
  std::string flood;
  for (int i = 0; i <= 10'000; ++i) flood += Bytes(1, "");
  const auto [rpc, reply, code] = GENERATE_COPY(table<std::string, Reply, std::string>({
      {"NodeGroups", honest + group("", 0), "BadId"},
      {"NodeGroups", honest + group("b", 0), "BadId"},
      {"NodeGroups", honest + group("c", 6), "BadSize"},
      {"NodeGroups", flood, "ReplyPastLimit"},
      {"NodeGroups", std::string("\xff"), "Undecodable"},
      {"GPULabel", Bytes(1, std::string(5 << 20, 'x')), "ReplyOver4MiB"},
      {kTemplate, Bytes(1, "k8s") + Bytes(2, "k8s"), "Undecodable"},
      {kTemplate, absl::InternalError("no such image"), "OptionalCallFailed"},
      {kPrice, Double(1, -1), "BadAmount"},
  }));
  Always(rpc, reply);
  CHECK(Check() == Names{rpc + " " + code});
}

TEST_CASE_METHOD(Plugin, "no groups, and a target for any group, are named") {
  nodes.clear();
  Always("NodeGroupTargetSize", Varint(1, 2));
  CHECK(Check() == Names{"NodeGroupTargetSize UnknownGroupAccepted", "NodeGroupNodes NoInstances"});
  Always("NodeGroups", std::string());
  CHECK(Check() == Names{"NodeGroups NoGroups"});
}

TEST_CASE_METHOD(Plugin, "repeats fold into one finding, and only a sample is looked up") {
  AddGroups(4);
  EditInstances([](pb::Instance& each) { each.clear_status(); });
  CHECK(Check() == Names{"NodeGroupNodes StateUnspecified"});
  CHECK(report.findings[0].count == 122);
  CHECK(report.findings[0].examples.size() == 5);
  CHECK(report.skipped[0].gap == check::Gap::kSampled);
  CHECK(report.skipped[0].count == 4 * 20);
}

TEST_CASE_METHOD(Plugin, "a slow plugin is checked until the time is up") {
  AddGroups(20);
  Edit<pb::NodeGroupTargetSizeResponse>("NodeGroupTargetSize",
                                        [&](auto&) { clock.Advance(absl::Seconds(10)); });
  CHECK(Check() == Names{"NodeGroupTargetSize SlowCall"});
  CHECK(report.findings[0].count == 6);
  CHECK(Skipped().contains("NodeGroupTemplateNodeInfo OutOfTime"));
}

TEST_CASE_METHOD(Plugin, "a call that keeps timing out is given up") {
  AddGroups(3);
  Always(kOptions, absl::DeadlineExceededError(""));
  CHECK(Check() == Names{"NodeGroupGetOptions NoAnswer"});
  CHECK(report.findings[0].count == 2);
  CHECK(Skipped().contains("NodeGroupGetOptions KeptTimingOut"));
}

TEST_CASE_METHOD(Plugin, "a plugin that goes down is named with the call at which it went") {
  std::atomic<bool> down = false;
  for (const std::string rpc : {kTemplate, "GPULabel", "NodeGroups"}) {
    habits[rpc] = [&, rpc](const std::string& request) -> Reply {
      if (rpc == kTemplate) down = true;
      return down ? absl::UnavailableError("Socket closed") : Honest(rpc, request);
    };
  }
  CHECK(Check() == Names{"NodeGroupTemplateNodeInfo ConnectionLost"});
  CHECK(Skipped().contains("NodeGroupGetOptions PluginDown"));
}

TEST_CASE_METHOD(Plugin, "what a plugin writes is escaped and cut short") {
  const std::string text = "\x1b[2J" + std::string(1000, 'x');
  Always(kPrice, absl::InternalError(text));
  EditInstances([&](pb::Instance& each) {
    each.set_id(text + each.id());
    each.mutable_status()->mutable_errorinfo()->set_errormessage(text);
  });
  REQUIRE(Check().size() > 2);
  for (const check::Finding& finding : report.findings) {
    const std::string shown = finding.examples[0].subject + finding.examples[0].seen;
    CHECK(shown.find('\x1b') == std::string::npos);
    CHECK(shown.size() < 1000);
  }
}

}  // namespace
}  // namespace plimsoll::testing
