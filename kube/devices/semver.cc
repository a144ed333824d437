#include "kube/devices/semver.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

bool IsNumber(const std::string& part) {
  return std::all_of(part.begin(), part.end(), absl::ascii_isdigit);
}

bool IsIdentifier(const std::string& part) {
  return !part.empty() && std::all_of(part.begin(), part.end(),
                                      [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
}

bool IsWellFormed(const std::string& part) {
  return IsIdentifier(part) && (!IsNumber(part) || part.size() == 1 || part[0] != '0');
}

// Removes the first `mark` and the dotted parts after it, and returns those.
std::vector<std::string> TakeFrom(char mark, std::string_view& text) {
  const size_t at = text.find(mark);
  if (at == text.npos) return {};
  std::vector<std::string> parts = absl::StrSplit(ToAbsl(text.substr(at + 1)), '.');
  text = text.substr(0, at);
  return parts;
}

// Numbers come first, by value.
bool PartBefore(const std::string& a, const std::string& b) {
  const auto key = [](const std::string& part) {
    return std::tuple(!IsNumber(part), IsNumber(part) ? part.size() : 0, std::string_view(part));
  };
  return key(a) < key(b);
}

bool Before(const Semver& a, const Semver& b) {
  if (a.numbers != b.numbers) return a.numbers < b.numbers;
  if (a.pre_release.empty() || b.pre_release.empty()) return !a.pre_release.empty();
  return std::lexicographical_compare(a.pre_release.begin(), a.pre_release.end(),
                                      b.pre_release.begin(), b.pre_release.end(), PartBefore);
}

}  // namespace

std::optional<Semver> Semver::Parse(std::string_view text) {
  const std::vector<std::string> build = TakeFrom('+', text);
  Semver version = {.pre_release = TakeFrom('-', text)};
  const std::vector<std::string> core = absl::StrSplit(ToAbsl(text), '.');
  if (core.size() != version.numbers.size() ||
      !std::all_of(build.begin(), build.end(), IsIdentifier) ||
      !std::all_of(version.pre_release.begin(), version.pre_release.end(), IsWellFormed))
    return std::nullopt;
  for (size_t i = 0; i < core.size(); ++i) {
    if (!IsWellFormed(core[i]) || !absl::SimpleAtoi(core[i], &version.numbers[i]))
      return std::nullopt;
  }
  return version;
}

int Semver::CompareTo(const Semver& other) const {
  if (Before(*this, other)) return -1;
  return Before(other, *this) ? 1 : 0;
}

}  // namespace plimsoll::kube
