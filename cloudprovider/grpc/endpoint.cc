#include "cloudprovider/grpc/endpoint.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/small_file.h"
#include "base/text.h"

namespace plimsoll::cloudprovider {
namespace {

constexpr size_t kMaxPemBytes = size_t{4} << 20;

bool IsHost(absl::string_view host) {
  const bool bracketed = absl::ConsumePrefix(&host, "[");
  if (bracketed && (!absl::ConsumeSuffix(&host, "]") || host.empty())) return false;
  const absl::string_view marks = bracketed ? ".-_%:" : ".-_%";
  return std::all_of(host.begin(), host.end(),
                     [&](char c) { return absl::ascii_isalnum(c) || absl::StrContains(marks, c); });
}

absl::StatusOr<std::string> ReadPem(const char* setting, const std::string& path) {
  if (path.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(setting, ": is required, since mutual TLS needs cert, key and cacert"));
  }
  absl::StatusOr<std::string> text = ReadSmallFile(path, kMaxPemBytes);
  if (text.ok() && absl::StrContains(*text, "-----BEGIN ")) return text;
  return absl::InvalidArgumentError(absl::StrCat(
      setting, ": ", Quote(path), ": ", text.ok() ? "is not a PEM file" : text.status().message()));
}

}  // namespace

absl::StatusOr<HostAndPort> SplitAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon != std::string::npos) {
    const std::string host = address.substr(0, colon);
    const std::string digits = address.substr(colon + 1);
    uint32_t port = 0;
    if (IsHost(host) && std::all_of(digits.begin(), digits.end(), absl::ascii_isdigit) &&
        absl::SimpleAtoi(digits, &port) && port <= std::numeric_limits<uint16_t>::max()) {
      return HostAndPort{host, static_cast<uint16_t>(port)};
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "address: ", Quote(address), " must be HOST:PORT, such as localhost:8086 or [::1]:8086"));
}

absl::StatusOr<HostAndPort> SplitPeerAddress(const std::string& address) {
  absl::StatusOr<HostAndPort> peer = SplitAddress(address);
  if (!peer.ok()) return peer;
  if (peer->port == 0) return absl::InvalidArgumentError("address: the port must not be 0");
  if (peer->host.empty()) peer->host = "localhost";
  return peer;
}

absl::StatusOr<Pems> ReadPems(const TlsFiles& files) {
  absl::StatusOr<std::string> cert = ReadPem("cert", files.cert);
  if (!cert.ok()) return cert.status();
  absl::StatusOr<std::string> key = ReadPem("key", files.key);
  if (!key.ok()) return key.status();
  absl::StatusOr<std::string> cacert = ReadPem("cacert", files.cacert);
  if (!cacert.ok()) return cacert.status();
  return Pems{*std::move(cert), *std::move(key), *std::move(cacert)};
}

absl::StatusOr<Pems> ReadClientPems(const TlsFiles& files) {
  if (!files.cert.empty() || !files.key.empty()) return ReadPems(files);
  absl::StatusOr<std::string> cacert = ReadPem("cacert", files.cacert);
  if (!cacert.ok()) return cacert.status();
  return Pems{.cacert = *std::move(cacert)};
}

}  // namespace plimsoll::cloudprovider
