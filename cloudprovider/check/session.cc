#include "cloudprovider/check/session.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cloudprovider/call_error.h"
#include "cloudprovider/check/enum_table.h"
#include "cloudprovider/grpc/messages.h"

namespace plimsoll::cloudprovider::check {
namespace {

constexpr size_t kMostExamples = 5;
constexpr int kMostTimeouts = 2;
constexpr size_t kAutoscalerReplyBytes = 4 << 20;

bool IsOptional(Rpc rpc) {
  return rpc == Rpc::kTemplate || rpc == Rpc::kOptions || rpc == Rpc::kNodePrice ||
         rpc == Rpc::kPodPrice;
}

Code CodeForRefusal(Rpc rpc, const absl::Status& refusal) {
  if (IsOptional(rpc)) {
    if (absl::IsUnimplemented(refusal)) return Code::kNotOffered;
    return SaysNotImplemented(refusal) ? Code::kNotOfferedWithWrongCode : Code::kOptionalCallFailed;
  }
  const bool shrinks = rpc == Rpc::kDeleteNodes || rpc == Rpc::kDecreaseTargetSize;
  return shrinks && SaysNotImplemented(refusal) ? Code::kNoShrinking : Code::kCallFailed;
}

}  // namespace

Session::Session(PluginChannel channel, Clock& clock, absl::Time deadline)
    : channel_(std::move(channel)), clock_(clock), deadline_(deadline) {}

bool Session::Ask(Rpc rpc, const std::string& subject, const Message& request, Message& reply) {
  const std::optional<absl::Status> answer = Try(rpc, subject, request, reply);
  if (answer && !answer->ok()) Refused(rpc, subject, *answer);
  return answer && answer->ok();
}

std::optional<absl::Status> Session::Try(Rpc rpc, const std::string& subject,
                                         const Message& request, Message& reply) {
  const std::optional<Gap> reason = ReasonNotToCall(rpc);
  if (!reason) return Receive(Send(rpc, request), subject, reply);
  Skipped(rpc, *reason, 1);
  return std::nullopt;
}

std::optional<Gap> Session::ReasonNotToCall(Rpc rpc) const {
  if (persistent_) return std::nullopt;
  if (down_) return Gap::kPluginDown;
  if (RowOf(history_, rpc).timeouts >= kMostTimeouts) return Gap::kKeptTimingOut;
  // Without the list of groups a check would pass for having looked at nothing.
  const bool must_list = rpc == Rpc::kNodeGroups && !Offers(rpc);
  if (clock_.Now() >= deadline_ && !must_list) return Gap::kOutOfTime;
  return std::nullopt;
}

Exchange Session::Send(Rpc rpc, const Message& request) const {
  const absl::Time start = clock_.Now();
  absl::StatusOr<std::string> reply = channel_.Call(NameOf(rpc), request.SerializeAsString());
  return {rpc, std::move(reply), clock_.Now() - start};
}

std::optional<absl::Status> Session::Receive(const Exchange& exchange, const std::string& subject,
                                             Message& reply) {
  const Rpc rpc = exchange.rpc;
  const absl::Status& status = exchange.reply.status();
  ++RowOf(report_.calls, rpc);
  const auto fail = [&](Code code) {
    Found(rpc, code, subject, CodeAndMessage(status));
    return std::nullopt;
  };
  if (absl::IsDeadlineExceeded(status)) {
    ++RowOf(history_, rpc).timeouts;
    return fail(Code::kNoAnswer);
  }
  if (status == OversizedReply()) return fail(Code::kReplyPastLimit);
  if (IsDown(exchange)) return fail(Code::kConnectionLost);
  // A slow IncreaseSize has a code of its own.
  if (exchange.took > kUsualTimeout && rpc != Rpc::kIncreaseSize) {
    Found(rpc, Code::kSlowCall, subject, Took(exchange));
  }
  if (!status.ok()) return status;

  RowOf(history_, rpc).offered = true;
  if (rpc == Rpc::kRefresh) allowance_.Reset();
  if (!Decode(rpc, subject, *exchange.reply, reply)) return std::nullopt;
  if (exchange.reply->size() > kAutoscalerReplyBytes) {
    Found(rpc, Code::kReplyOver4MiB, subject, absl::StrCat(exchange.reply->size(), " bytes"));
  }
  return status;
}

bool Session::Decode(Rpc rpc, const std::string& subject, const std::string& bytes, Message& out) {
  const bool kept = rpc == Rpc::kNodes || out.GetDescriptor() == wire::Node::descriptor();
  const absl::Status decoded = kept ? allowance_.Decode({NameOf(rpc), subject}, bytes, out)
                                    : DecodeWithinLimits(bytes, out).status();
  if (absl::IsResourceExhausted(decoded)) {
    Found(rpc, Code::kReplyPastLimit, subject, std::string(decoded.message()));
  } else if (!decoded.ok()) {
    Found(rpc, Code::kUndecodable, subject);
  }
  return decoded.ok();
}

bool Session::IsDown(const Exchange& exchange) {
  if (!absl::IsUnavailable(exchange.reply.status())) return false;
  // A live plugin answers some other call, and this one needs nothing of the cloud.
  const Rpc other = exchange.rpc == Rpc::kGpuLabel ? Rpc::kGpuTypes : Rpc::kGpuLabel;
  // Both requests are empty.
  down_ = absl::IsUnavailable(Send(other, pb::GPULabelRequest()).reply.status());
  return down_;
}

void Session::Refused(Rpc rpc, const std::string& subject, const absl::Status& refusal) {
  const Code code = CodeForRefusal(rpc, refusal);
  Found(rpc, code, subject, code == Code::kNotOffered ? "" : CodeAndMessage(refusal));
}

void Session::Found(Rpc rpc, Code code, const std::string& subject, const std::string& seen) {
  Finding& finding = findings_.try_emplace({rpc, code}, Finding{rpc, code}).first->second;
  if (finding.examples.size() < kMostExamples) {
    Example example{Printable(subject), seen};
    if (absl::c_linear_search(finding.examples, example)) return;
    finding.examples.push_back(std::move(example));
  }
  ++finding.count;
}

void Session::Skipped(Rpc rpc, Gap gap, int64_t count) { skipped_[{rpc, gap}] += count; }

void Session::SawForms(Rpc rpc, const std::string& subject, bool old_form, bool new_form) {
  saw_old_form_ |= old_form;
  saw_new_form_ |= new_form;
  if (old_form != new_form) Found(rpc, old_form ? Code::kOldFormOnly : Code::kNewFormOnly, subject);
}

bool Session::Offers(Rpc rpc) const { return RowOf(history_, rpc).offered; }

Report Session::Finish() && {
  if (saw_old_form_) report_.wire_form = WireForm::kOld;
  if (saw_new_form_) report_.wire_form = saw_old_form_ ? WireForm::kBoth : WireForm::kNew;
  for (auto& [key, finding] : findings_) report_.findings.push_back(std::move(finding));
  absl::c_stable_sort(report_.findings, [](const Finding& a, const Finding& b) {
    return std::pair(a.rpc, SeverityOf(a.code)) < std::pair(b.rpc, SeverityOf(b.code));
  });
  for (const auto& [key, count] : skipped_)
    report_.skipped.push_back({key.first, key.second, count});
  return std::move(report_);
}

std::string Rounded(absl::Duration span) {
  return absl::FormatDuration(absl::Trunc(span, absl::Milliseconds(100)));
}

std::string Took(const Exchange& exchange) { return "took " + Rounded(exchange.took); }

}  // namespace plimsoll::cloudprovider::check
