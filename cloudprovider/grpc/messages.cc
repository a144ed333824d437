#include "cloudprovider/grpc/messages.h"

namespace plimsoll::cloudprovider {
namespace {

constexpr int32_t kOutOfResources = 1;
constexpr int32_t kOtherError = 99;

void WriteDuration(absl::Duration duration, google::protobuf::Duration& out, wire::Duration& old) {
  old.set_duration(absl::ToInt64Nanoseconds(duration));
  absl::Duration fraction;
  out.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &fraction));
  out.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(fraction)));
}

absl::Duration ReadDuration(bool has_new, const google::protobuf::Duration& in,
                            const wire::Duration& old) {
  if (!has_new) return absl::Nanoseconds(old.duration());
  return absl::Seconds(in.seconds()) + absl::Nanoseconds(in.nanos());
}

}  // namespace

pb::NodeGroup ToWire(const Group& group) {
  pb::NodeGroup out;
  out.set_id(group.id);
  out.set_minsize(group.min_size);
  out.set_maxsize(group.max_size);
  out.set_debug(group.debug);
  out.set_plimsollsurge(group.surge);
  out.set_plimsollcannotresize(group.cannot_resize);
  out.set_plimsollcannotdelete(group.cannot_delete);
  return out;
}

Group FromWire(const pb::NodeGroup& group) {
  return {group.id(),
          group.minsize(),
          group.maxsize(),
          group.debug(),
          group.plimsollsurge(),
          group.plimsollcannotresize(),
          group.plimsollcannotdelete()};
}

pb::ExternalGrpcNode ToWire(const NodeRef& node) {
  pb::ExternalGrpcNode out;
  out.set_providerid(node.provider_id);
  out.set_name(node.name);
  out.mutable_labels()->insert(node.labels.begin(), node.labels.end());
  out.mutable_annotations()->insert(node.annotations.begin(), node.annotations.end());
  return out;
}

NodeRef FromWire(const pb::ExternalGrpcNode& node) {
  return {.provider_id = node.providerid(),
          .name = node.name(),
          .labels = {node.labels().begin(), node.labels().end()},
          .annotations = {node.annotations().begin(), node.annotations().end()}};
}

// Instance::State is numbered as the protocol's is.
pb::Instance ToWire(const Instance& instance) {
  pb::Instance out;
  out.set_id(instance.id);
  pb::InstanceStatus& status = *out.mutable_status();
  status.set_instancestate(static_cast<pb::InstanceStatus::InstanceState>(instance.state));
  if (instance.error) {
    pb::InstanceErrorInfo& error = *status.mutable_errorinfo();
    error.set_errorcode(instance.error->code);
    error.set_errormessage(instance.error->message);
    error.set_instanceerrorclass(instance.error->out_of_resources ? kOutOfResources : kOtherError);
  }
  return out;
}

Instance FromWire(const pb::Instance& instance) {
  Instance out{.id = instance.id()};
  const pb::InstanceStatus& status = instance.status();
  if (pb::InstanceStatus::InstanceState_IsValid(status.instancestate())) {
    out.state = static_cast<Instance::State>(status.instancestate());
  }
  // Some plugins give every instance an empty errorInfo.
  if (const pb::InstanceErrorInfo& error = status.errorinfo(); !error.errorcode().empty()) {
    out.error = InstanceError{error.errorcode(), error.errormessage(),
                              error.instanceerrorclass() == kOutOfResources};
  }
  return out;
}

pb::NodeGroupAutoscalingOptions ToWire(const GroupOptions& options) {
  pb::NodeGroupAutoscalingOptions out;
  out.set_scaledownutilizationthreshold(options.utilization_threshold);
  out.set_scaledowngpuutilizationthreshold(options.gpu_utilization_threshold);
  WriteDuration(options.unneeded_time, *out.mutable_scaledownunneededduration(),
                *out.mutable_scaledownunneededtime());
  WriteDuration(options.unready_time, *out.mutable_scaledownunreadyduration(),
                *out.mutable_scaledownunreadytime());
  WriteDuration(options.max_provision_time, *out.mutable_maxnodeprovisionduration(),
                *out.mutable_maxnodeprovisiontime());
  out.set_zeroormaxnodescaling(options.zero_or_max);
  out.set_ignoredaemonsetsutilization(options.ignore_daemon_set_utilization);
  return out;
}

GroupOptions FromWire(const pb::NodeGroupAutoscalingOptions& options) {
  return {.utilization_threshold = options.scaledownutilizationthreshold(),
          .gpu_utilization_threshold = options.scaledowngpuutilizationthreshold(),
          .unneeded_time =
              ReadDuration(options.has_scaledownunneededduration(),
                           options.scaledownunneededduration(), options.scaledownunneededtime()),
          .unready_time =
              ReadDuration(options.has_scaledownunreadyduration(),
                           options.scaledownunreadyduration(), options.scaledownunreadytime()),
          .max_provision_time =
              ReadDuration(options.has_maxnodeprovisionduration(),
                           options.maxnodeprovisionduration(), options.maxnodeprovisiontime()),
          .zero_or_max = options.zeroormaxnodescaling(),
          .ignore_daemon_set_utilization = options.ignoredaemonsetsutilization()};
}

}  // namespace plimsoll::cloudprovider
