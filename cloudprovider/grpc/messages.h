// The interface's structs as protocol messages. ToWire writes both wire forms, and FromWire reads
// the new one first.
#pragma once

#include <string>

#include "absl/time/time.h"
#include "plimsoll/cloudprovider/cloud_provider.h"
#include "plimsoll/proto/externalgrpc.pb.h"

namespace plimsoll::cloudprovider {

namespace pb = ::clusterautoscaler::cloudprovider::v1::externalgrpc;

pb::NodeGroup ToWire(const Group& group);
Group FromWire(const pb::NodeGroup& group);

pb::ExternalGrpcNode ToWire(const NodeRef& node);
NodeRef FromWire(const pb::ExternalGrpcNode& node);

pb::Instance ToWire(const Instance& instance);
Instance FromWire(const pb::Instance& instance);

pb::NodeGroupAutoscalingOptions ToWire(const GroupOptions& options);
GroupOptions FromWire(const pb::NodeGroupAutoscalingOptions& options);

// Any of the requests that are about one group.
template <typename Request>
Request RequestFor(const std::string& group) {
  Request request;
  request.set_id(group);
  return request;
}

// The encoded Node, in whichever form it came. Empty if there is none.
inline const std::string& TemplateIn(const pb::NodeGroupTemplateNodeInfoResponse& reply) {
  return reply.nodebytes().empty() ? reply.nodeinfo() : reply.nodebytes();
}

// The two forms of a time have the same fields.
template <typename Timestamp>
void WriteTime(absl::Time time, Timestamp& out) {
  const timespec parts = absl::ToTimespec(time);
  out.set_seconds(parts.tv_sec);
  out.set_nanos(static_cast<int32_t>(parts.tv_nsec));
}

template <typename Timestamp>
absl::Time ReadTime(const Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

// So have the periods of the two pricing requests.
template <typename Request>
void WritePeriod(absl::Time start, absl::Time end, Request& out) {
  WriteTime(start, *out.mutable_starttime());
  WriteTime(start, *out.mutable_starttimestamp());
  WriteTime(end, *out.mutable_endtime());
  WriteTime(end, *out.mutable_endtimestamp());
}

template <typename Request>
absl::Time PeriodStart(const Request& in) {
  return in.has_starttimestamp() ? ReadTime(in.starttimestamp()) : ReadTime(in.starttime());
}

template <typename Request>
absl::Time PeriodEnd(const Request& in) {
  return in.has_endtimestamp() ? ReadTime(in.endtimestamp()) : ReadTime(in.endtime());
}

}  // namespace plimsoll::cloudprovider
