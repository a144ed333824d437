#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/check/steps.h"
#include "cloudprovider/grpc/messages.h"
#include "cloudprovider/grpc/objects.h"
#include "kube/well_known.h"

namespace plimsoll::cloudprovider::check {
namespace {

// Values that no plugin would choose, so that an echo can be told from a choice.
constexpr GroupOptions kDefaults{.utilization_threshold = 0.41,
                                 .gpu_utilization_threshold = 0.42,
                                 .unneeded_time = absl::Seconds(601),
                                 .unready_time = absl::Seconds(1202),
                                 .max_provision_time = absl::Seconds(903)};

constexpr absl::Duration kShortPeriod = absl::Hours(1);
// Long enough to cost more where whole hours or days are billed.
constexpr absl::Duration kLongPeriod = absl::Hours(72);

bool CheckAmount(Session& session, Rpc rpc, const std::string& subject, const char* field,
                 double value) {
  if (std::isfinite(value) && value >= 0) return true;
  session.Found(rpc, Code::kBadAmount, subject, absl::StrCat(field, " ", value));
  return false;
}

std::vector<std::pair<const char*, double>> AmountsIn(const GroupOptions& options) {
  return {{"scaleDownUtilizationThreshold", options.utilization_threshold},
          {"scaleDownGpuUtilizationThreshold", options.gpu_utilization_threshold},
          {"scaleDownUnneededDuration", absl::ToDoubleSeconds(options.unneeded_time)},
          {"scaleDownUnreadyDuration", absl::ToDoubleSeconds(options.unready_time)},
          {"MaxNodeProvisionDuration", absl::ToDoubleSeconds(options.max_provision_time)}};
}

// Returns whether the call succeeded.
bool CheckOptions(Session& session, const std::string& group) {
  auto request = RequestFor<pb::NodeGroupAutoscalingOptionsRequest>(group);
  *request.mutable_defaults() = ToWire(kDefaults);
  pb::NodeGroupAutoscalingOptionsResponse reply;
  if (!session.Ask(Rpc::kOptions, group, request, reply)) return false;
  if (!reply.has_nodegroupautoscalingoptions()) {
    session.Found(Rpc::kOptions, Code::kEmptyOptions, group);
    return true;
  }
  const pb::NodeGroupAutoscalingOptions& options = reply.nodegroupautoscalingoptions();
  session.SawForms(Rpc::kOptions, group,
                   options.has_scaledownunneededtime() || options.has_scaledownunreadytime() ||
                       options.has_maxnodeprovisiontime(),
                   options.has_scaledownunneededduration() ||
                       options.has_scaledownunreadyduration() ||
                       options.has_maxnodeprovisionduration());

  const auto sent = AmountsIn(kDefaults);
  const auto given = AmountsIn(FromWire(options));
  std::vector<std::string> zeroes;
  bool echoes = false;
  for (size_t i = 0; i < given.size(); ++i) {
    const auto& [field, value] = given[i];
    CheckAmount(session, Rpc::kOptions, group, field, value);
    if (value == 0) zeroes.emplace_back(field);
    echoes |= value == sent[i].second;
  }
  if (!zeroes.empty()) {
    session.Found(Rpc::kOptions, Code::kDefaultsNotEchoed, group, absl::StrJoin(zeroes, ", "));
  } else if (!echoes) {
    session.Found(Rpc::kOptions, Code::kDefaultsOverridden, group);
  }
  return true;
}

void CheckOptionsWithoutDefaults(Session& session, const std::string& group) {
  const auto request = RequestFor<pb::NodeGroupAutoscalingOptionsRequest>(group);
  pb::NodeGroupAutoscalingOptionsResponse reply;
  const std::optional<absl::Status> answer = session.Try(Rpc::kOptions, group, request, reply);
  if (answer && !answer->ok()) {
    session.Found(Rpc::kOptions, Code::kDefaultsRequired, group, CodeAndMessage(*answer));
  }
}

template <typename Request>
Request ForPeriod(Session& session, Request request, absl::Duration period) {
  const absl::Time start = absl::FromUnixSeconds(absl::ToUnixSeconds(session.clock().Now()));
  WritePeriod(start, start + period, request);
  return request;
}

// Returns the price of the short period, if it is above zero.
template <typename Reply, typename Request>
std::optional<double> CheckPrice(Session& session, Rpc rpc, const std::string& subject,
                                 const Request& request) {
  Reply brief;
  if (!session.Ask(rpc, subject, ForPeriod(session, request, kShortPeriod), brief) ||
      !CheckAmount(session, rpc, subject, "price", brief.price())) {
    return std::nullopt;
  }
  if (brief.price() == 0) {
    session.Found(rpc, Code::kZeroPrice, subject);
    return std::nullopt;
  }
  Reply lasting;
  if (session.Ask(rpc, subject, ForPeriod(session, request, kLongPeriod), lasting) &&
      lasting.price() <= brief.price()) {
    session.Found(rpc, Code::kPriceIgnoresPeriod, subject,
                  absl::StrCat(brief.price(), " for ", absl::FormatDuration(kShortPeriod), ", ",
                               lasting.price(), " for ", absl::FormatDuration(kLongPeriod)));
  }
  return brief.price();
}

pb::PricingNodePriceRequest PriceRequestFor(const NodeRef& node) {
  pb::PricingNodePriceRequest request;
  *request.mutable_node() = ToWire(node);
  return request;
}

// A plugin that does not know a form sees no period, and refuses or gives zero.
void CheckPeriodForms(Session& session, const NodeRef& node) {
  auto old_form = ForPeriod(session, PriceRequestFor(node), kShortPeriod);
  auto new_form = old_form;
  old_form.clear_starttimestamp();
  old_form.clear_endtimestamp();
  new_form.clear_starttime();
  new_form.clear_endtime();
  pb::PricingNodePriceResponse by_old;
  pb::PricingNodePriceResponse by_new;
  if (!session.Try(Rpc::kNodePrice, node.name, old_form, by_old) ||
      !session.Try(Rpc::kNodePrice, node.name, new_form, by_new)) {
    return;
  }
  // Equal prices show nothing: the plugin may ignore the period.
  if ((by_old.price() > 0) != (by_new.price() > 0)) {
    session.SawForms(Rpc::kNodePrice, node.name, by_old.price() > 0, by_new.price() > 0);
  }
}

void CheckPodPrice(Session& session) {
  kube::Pod pod{.meta = {.name = "plimsoll-probe", .namespace_name = "default"}};
  pod.spec.containers = {{.requests = {{kube::kCpu, kube::Quantity::FromValue(1)},
                                       {kube::kMemory, kube::Quantity::FromValue(1 << 30)}}}};
  pb::PricingPodPriceRequest request;
  request.set_pod_bytes(EncodePod(pod));
  request.set_pod(request.pod_bytes());
  CheckPrice<pb::PricingPodPriceResponse>(session, Rpc::kPodPrice, "", request);
}

}  // namespace

void CheckOptionalCalls(Session& session, const Survey& survey) {
  CheckPodPrice(session);
  std::optional<std::string> with_options;
  std::optional<NodeRef> with_price;
  for (const SurveyedGroup& each : survey.groups) {
    const std::string& group = each.group.id;
    if (CheckOptions(session, group)) with_options = group;

    const std::optional<NodeRef> node_template = CheckTemplate(session, each);
    if (!node_template && !each.member) session.Skipped(Rpc::kNodePrice, Gap::kNothingToPrice, 1);
    // As Plimsoll does, it asks for a member's price if the template has none.
    for (const std::optional<NodeRef>& node : {node_template, each.member}) {
      if (node && CheckPrice<pb::PricingNodePriceResponse>(session, Rpc::kNodePrice, group,
                                                           PriceRequestFor(*node))) {
        with_price = node;
        break;
      }
    }
  }
  // Requests that lack a field come last, since a careless plugin may crash on one.
  if (with_price) CheckPeriodForms(session, *with_price);
  if (with_options) CheckOptionsWithoutDefaults(session, *with_options);
}

}  // namespace plimsoll::cloudprovider::check
