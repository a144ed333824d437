#include "cloudprovider/grpc/limits.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message.h>

#include "absl/strings/str_cat.h"
#include "cloudprovider/grpc/messages.h"

namespace plimsoll::cloudprovider {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::io::CodedInputStream;

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
constexpr int kWireTypeBits = 3;

struct EntryLimit {
  int64_t most;
  const char* noun;
};

EntryLimit LimitOf(const Descriptor* type) {
  if (type == pb::NodeGroupsResponse::descriptor()) return {kMaxGroups, "groups"};
  if (type == pb::NodeGroupNodesResponse::descriptor()) return {kMaxInstances, "instances"};
  return {kMaxEntries, "entries in its lists and maps"};
}

absl::Status PastLimit(const char* verb, int64_t most, const char* noun) {
  return absl::ResourceExhaustedError(
      absl::StrCat(verb, " more than the limit of ", most, " ", noun));
}

// Walks a message, and keeps nothing of it. None of our messages contains itself, which bounds the
// depth.
struct EntryCounter {
  // False if the bytes are malformed, or as soon as a count is past its limit.
  bool Walk(CodedInputStream& in, const Descriptor& type) {
    while (in.BytesUntilLimit() > 0) {
      const uint32_t tag = in.ReadTag();
      const FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(tag >> kWireTypeBits));
      if (field != nullptr && field->is_repeated()) ++entries;
      if (tag == 0 || ++fields > kMaxFields || entries > most_entries) return false;
      if (!WalkValue(in, tag % (1 << kWireTypeBits), field)) return false;
    }
    return true;
  }

  bool WalkValue(CodedInputStream& in, uint32_t wire_type, const FieldDescriptor* field) {
    if (wire_type == kFixed64) return in.Skip(sizeof(uint64_t));
    if (wire_type == kFixed32) return in.Skip(sizeof(uint32_t));
    uint64_t number = 0;
    if (wire_type == kVarint) return in.ReadVarint64(&number);
    // The rest are proto2's groups, which neither the protocol nor Kubernetes has.
    if (wire_type != kDelimited || !in.ReadVarint64(&number)) return false;
    if (number > static_cast<uint64_t>(in.BytesUntilLimit())) return false;
    const int length = static_cast<int>(number);
    if (field == nullptr || field->message_type() == nullptr) return in.Skip(length);
    const CodedInputStream::Limit outer = in.PushLimit(length);
    const bool walked = Walk(in, *field->message_type());
    in.PopLimit(outer);
    return walked;
  }

  int64_t most_entries = 0;
  int64_t entries = 0;
  int64_t fields = 0;
};

}  // namespace

absl::StatusOr<int64_t> DecodeWithinLimits(const std::string& bytes,
                                           google::protobuf::Message& out) {
  const EntryLimit limit = LimitOf(out.GetDescriptor());
  EntryCounter counter{.most_entries = limit.most};
  CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()),
                      static_cast<int>(bytes.size()));
  if (counter.Walk(in, *out.GetDescriptor()) && out.ParseFromString(bytes)) return counter.entries;
  if (counter.entries > limit.most) return PastLimit("it has", limit.most, limit.noun);
  if (counter.fields > kMaxFields) return PastLimit("it has", kMaxFields, "fields");
  return absl::InvalidArgumentError("it cannot be decoded");
}

absl::Status ResponseAllowance::Decode(const CallName& call, const std::string& bytes,
                                       google::protobuf::Message& out) {
  const absl::StatusOr<int64_t> entries = DecodeWithinLimits(bytes, out);
  if (!entries.ok()) return entries.status();
  const Size reply{std::ssize(bytes), *entries};

  constexpr char kVerb[] = "all groups' instance lists and templates have";
  const std::lock_guard lock(mutex_);
  Size& last = replies_[{call.rpc, call.subject}];
  const Size total{total_.bytes - last.bytes + reply.bytes,
                   total_.entries - last.entries + reply.entries};
  if (total.bytes > kMaxRoundMebibytes << 20) return PastLimit(kVerb, kMaxRoundMebibytes, "MiB");
  if (total.entries > kMaxRoundEntries) return PastLimit(kVerb, kMaxRoundEntries, "entries");
  last = reply;
  total_ = total;
  return absl::OkStatus();
}

void ResponseAllowance::Reset() {
  const std::lock_guard lock(mutex_);
  replies_.clear();
  total_ = {};
}

}  // namespace plimsoll::cloudprovider
