#include "kube/manifest/json_outline.h"

#include <algorithm>

#include "kube/manifest/input_limits.h"

namespace plimsoll::kube {
namespace {

class Scanner {
 public:
  Scanner(std::string_view text, size_t run_bytes) : text_(text), run_bytes_(run_bytes) {}

  absl::StatusOr<Outline> Scan() && {
    for (; at_ < std::min(stop_, text_.size()); ++at_) {
      const char c = text_[at_];
      if (c == '"') {
        SkipString();
      } else if (c == ',') {
        if (depth_ == items_depth_) EndItem();
      } else if (c == '[' || c == '{') {
        if (++depth_ > kMaxJsonDepth) return absl::InvalidArgumentError(TooDeep(kMaxJsonDepth));
        if (c == '[' && OpensItems()) BeginItems();
      } else if (c == ']' || c == '}') {
        if (depth_ == items_depth_) EndItems();
        if (--depth_ > 0) continue;
        outline_.text = text_.substr(0, at_ + 1);
        return std::move(outline_);
      }
    }
    if (at_ < text_.size()) return absl::InvalidArgumentError(ObjectTooLarge());
    return absl::DataLossError("not valid JSON: it ends inside an object or an array");
  }

 private:
  void SkipString() {
    const size_t begin = at_;
    const size_t end = std::min(stop_, text_.size());
    for (++at_; at_ < end && text_[at_] != '"'; ++at_) {
      if (text_[at_] == '\\') ++at_;
    }
    last_string_ = text_.substr(begin + 1, at_ - begin - 1);
  }

  bool OpensItems() const {
    return items_begin_ == 0 && (depth_ == 1 || (depth_ == 2 && last_string_ == "items"));
  }

  void BeginItems() {
    items_depth_ = depth_;
    items_begin_ = run_begin_ = at_ + 1;
    stop_ = at_ + kMaxObjectBytes;
  }

  void EndItem() {
    ++items_;
    stop_ = at_ + kMaxObjectBytes;
    if (at_ - run_begin_ >= run_bytes_) EndRun();
  }

  void EndRun() {
    outline_.runs.push_back({text_.substr(run_begin_, at_ - run_begin_), first_in_run_});
    run_begin_ = at_ + 1;
    first_in_run_ = items_;
  }

  void EndItems() {
    EndRun();
    outline_.items = text_.substr(items_begin_, at_ - items_begin_);
    items_depth_ = 0;
    stop_ = outline_.items.size() + kMaxObjectBytes;
  }

  const std::string_view text_;
  const size_t run_bytes_;
  Outline outline_;
  size_t at_ = 0;
  size_t stop_ = kMaxObjectBytes;  // Where the object at hand would pass the limit.
  size_t depth_ = 0;
  std::string_view last_string_;
  size_t items_depth_ = 0;  // 0 outside the items.
  size_t items_begin_ = 0;
  size_t items_ = 0;
  size_t run_begin_ = 0;
  size_t first_in_run_ = 0;
};

}  // namespace

absl::StatusOr<Outline> OutlineJson(std::string_view text, size_t run_bytes) {
  if (text.starts_with('{') || text.starts_with('[')) return Scanner(text, run_bytes).Scan();
  return Outline{.text = text.substr(0, kMaxObjectBytes)};  // A scalar, or not JSON at all.
}

std::vector<Run> GuessRuns(std::string_view items, size_t run_bytes) {
  constexpr size_t kMaxOpening = 64;
  constexpr size_t kMaxRunBytes = kMaxObjectBytes / 2;
  std::string_view opening = items.substr(0, kMaxOpening);
  opening = opening.substr(0, opening.find(':'));
  if (opening.find('{') == std::string_view::npos) return {};
  std::vector<Run> runs;
  for (size_t next = run_bytes; next <= kMaxRunBytes; ++next) {
    next = items.substr(0, kMaxRunBytes).find(opening, next);
    if (next == std::string_view::npos) break;
    const size_t comma = items.find_last_not_of(kJsonSpace, next - 1);
    if (items[comma] != ',') continue;
    runs.push_back({items.substr(0, comma)});
    items.remove_prefix(next);
    next = run_bytes;
  }
  if (runs.empty() || items.size() > kMaxRunBytes) return {};
  runs.push_back({items});
  return runs;
}

}  // namespace plimsoll::kube
