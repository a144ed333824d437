#include "cloudprovider/grpc/endpoint.h"

#include <sys/un.h>

#include <algorithm>
#include <limits>
#include <optional>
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
constexpr size_t kMaxSocketPathBytes = sizeof(sockaddr_un::sun_path) - 1;
constexpr int kDefaultDnsPort = 443;  // Of a dns:/// target that names none.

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

absl::Status BadAddress(const std::string& address, absl::string_view why) {
  return absl::InvalidArgumentError(absl::StrCat("address: ", Quote(address), " ", why));
}

std::optional<Endpoint> ParseHostAndPort(absl::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == text.npos) return std::nullopt;
  const absl::string_view host = text.substr(0, colon);
  const absl::string_view digits = text.substr(colon + 1);
  uint32_t port = 0;
  if (!IsHost(host) || !std::all_of(digits.begin(), digits.end(), absl::ascii_isdigit) ||
      !absl::SimpleAtoi(digits, &port) || port > std::numeric_limits<uint16_t>::max()) {
    return std::nullopt;
  }
  return Endpoint{.name = std::string(host), .port = static_cast<uint16_t>(port)};
}

absl::StatusOr<Endpoint> ParseSocket(const std::string& address, Endpoint::Kind kind) {
  absl::string_view path = absl::string_view(address).substr(address.find(':') + 1);
  if (absl::ConsumePrefix(&path, "//") && !absl::StartsWith(path, "/"))
    return BadAddress(address, "must be unix:///ABSOLUTE/PATH or unix:RELATIVE/PATH");
  if (path.empty()) return BadAddress(address, "names no socket");
  if (path.size() > kMaxSocketPathBytes) {
    return BadAddress(address, absl::StrCat("is too long: a socket's path may have ",
                                            kMaxSocketPathBytes, " bytes"));
  }
  // It is part of a URI, and gRPC's libraries do not all read these alike.
  const auto is_special = [](char c) {
    return absl::ascii_iscntrl(c) || absl::StrContains("%?#", c);
  };
  if (std::any_of(path.begin(), path.end(), is_special))
    return BadAddress(address, "must not have %, ?, # or a control character");
  return Endpoint{.kind = kind, .name = std::string(path)};
}

}  // namespace

std::string Endpoint::ToString() const {
  if (kind == Kind::kTcp) return absl::StrCat(name, ":", port);
  return absl::StrCat(kind == Kind::kUnix ? "unix:" : "unix-abstract:",
                      kind == Kind::kUnix && name.starts_with('/') ? "//" : "", name);
}

absl::StatusOr<Endpoint> ParseListenAddress(const std::string& address) {
  if (address.starts_with("unix:")) return ParseSocket(address, Endpoint::Kind::kUnix);
  if (address.starts_with("unix-abstract:"))
    return ParseSocket(address, Endpoint::Kind::kUnixAbstract);
  if (std::optional<Endpoint> tcp = ParseHostAndPort(address)) return *std::move(tcp);
  return BadAddress(address,
                    "must be HOST:PORT, such as localhost:8086 or [::1]:8086, or unix:///PATH");
}

absl::StatusOr<Endpoint> ParsePeerAddress(const std::string& address) {
  absl::StatusOr<Endpoint> peer = ParseListenAddress(address);
  absl::string_view target = address;
  if (absl::ConsumePrefix(&target, "passthrough:///")) {
    if (std::optional<Endpoint> tcp = ParseHostAndPort(target)) peer = *std::move(tcp);
  } else if (!peer.ok() && absl::ConsumePrefix(&target, "dns:")) {
    if (!absl::ConsumePrefix(&target, "///") && absl::StartsWith(target, "//"))
      return BadAddress(address, "must be dns:///HOST:PORT, with no DNS server of its own");
    std::optional<Endpoint> tcp = ParseHostAndPort(target);
    if (!tcp && !target.empty()) tcp = ParseHostAndPort(absl::StrCat(target, ":", kDefaultDnsPort));
    if (tcp) peer = *std::move(tcp);
  }
  if (!peer.ok() || peer->kind != Endpoint::Kind::kTcp) return peer;
  if (peer->port == 0) return absl::InvalidArgumentError("address: the port must not be 0");
  if (peer->name.empty()) peer->name = "localhost";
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
