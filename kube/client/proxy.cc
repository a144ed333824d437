#include "kube/client/proxy.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <array>
#include <cstdint>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace plimsoll::kube {
namespace {

// An IPv4 address is in its mapped form, ::ffff:a.b.c.d.
using IpAddress = std::array<uint8_t, 16>;
constexpr uint32_t kIpBits = 128;
constexpr uint32_t kMappedPrefixBits = 96;

std::optional<IpAddress> ParseIp(absl::string_view text) {
  if (absl::ConsumePrefix(&text, "[") && !absl::ConsumeSuffix(&text, "]")) return std::nullopt;
  const bool is_ipv4 = absl::StrContains(text, '.') && !absl::StrContains(text, ':');
  const std::string ipv6 = absl::StrCat(is_ipv4 ? "::ffff:" : "", text);
  IpAddress address{};
  if (inet_pton(AF_INET6, ipv6.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool SharePrefix(const IpAddress& a, const IpAddress& b, uint32_t bits) {
  for (uint32_t bit = 0; bit < bits; ++bit) {
    if (((a[bit / 8] ^ b[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool IsInCidr(const IpAddress& address, absl::string_view cidr) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(cidr, absl::MaxSplits('/', 1));
  const std::optional<IpAddress> network = ParseIp(parts.first);
  uint32_t bits = 0;
  if (!network || !absl::SimpleAtoi(parts.second, &bits) || bits > kIpBits) return false;
  if (!absl::StrContains(parts.first, ':')) bits += kMappedPrefixBits;
  // ::/0 holds no IPv4 address.
  const bool is_ipv4 = SharePrefix(address, *ParseIp("0.0.0.0"), kMappedPrefixBits);
  if (bits > kIpBits || (is_ipv4 && bits < kMappedPrefixBits)) return false;
  return SharePrefix(address, *network, bits);
}

// Whether one entry of NO_PROXY covers the server. One that is malformed covers nothing.
bool Covers(absl::string_view entry, const std::string& host, const std::string& port) {
  if (entry == "*") return true;
  const std::optional<IpAddress> address = ParseIp(host);
  if (absl::StrContains(entry, '/')) return address && IsInCidr(*address, entry);

  // The colons of an IPv6 address start a port only after its brackets.
  const size_t colon = entry.rfind(':');
  if (colon != entry.npos && (colon == entry.find(':') || entry[colon - 1] == ']')) {
    if (colon + 1 < entry.size() && entry.substr(colon + 1) != port) return false;
    entry = entry.substr(0, colon);
  }
  if (address) return address == ParseIp(entry);
  if (absl::StartsWith(entry, "*.")) entry.remove_prefix(1);
  if (absl::StartsWith(entry, ".")) return absl::EndsWith(host, entry);
  return !entry.empty() && absl::EndsWith("." + host, absl::StrCat(".", entry));
}

// Loopback always does, but not a name under .localhost.
bool GoesDirect(const Url& server, const std::string& no_proxy) {
  const std::string host = absl::AsciiStrToLower(server.host);
  const std::string entries = absl::AsciiStrToLower("127.0.0.0/8,::1," + no_proxy);
  for (const absl::string_view entry : absl::StrSplit(entries, ',')) {
    if (Covers(absl::StripAsciiWhitespace(entry), host, server.port)) return true;
  }
  return host == "localhost";
}

}  // namespace

std::optional<std::string> ParseProxyUrl(const std::string& text) {
  std::string whole = absl::StrContains(text, "://") ? text : "http://" + text;
  // Go lets a password have an @ in it.
  if (const size_t at = whole.rfind('@'); at != std::string::npos)
    whole = absl::StrReplaceAll(whole.substr(0, at), {{"@", "%40"}}) + whole.substr(at);
  CURLU* url = curl_url();
  const absl::Cleanup release = [url] { curl_url_cleanup(url); };
  if (curl_url_set(url, CURLUPART_URL, whole.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
    return std::nullopt;

  const std::string scheme = UrlPart(url, CURLUPART_SCHEME);
  if (scheme == "socks5" || scheme == "socks5h") {
    // Go leaves it to the proxy to resolve names.
    curl_url_set(url, CURLUPART_SCHEME, "socks5h", CURLU_NON_SUPPORT_SCHEME);
  } else if (scheme == "http" || scheme == "https") {
    // libcurl would take a proxy with no port to be on 1080.
    curl_url_set(url, CURLUPART_PORT, UrlPart(url, CURLUPART_PORT, CURLU_DEFAULT_PORT).c_str(), 0);
  } else {
    return std::nullopt;
  }
  return UrlPart(url, CURLUPART_URL);
}

absl::StatusOr<std::string> ProxyFor(const Url& server, const ProxyVariables& variables) {
  const std::string& text = server.IsSecure() ? variables.https_proxy : variables.http_proxy;
  if (text.empty() || GoesDirect(server, variables.no_proxy)) return "";
  if (std::optional<std::string> proxy = ParseProxyUrl(text)) return *std::move(proxy);
  return absl::InvalidArgumentError(
      absl::StrCat(server.IsSecure() ? "HTTPS_PROXY" : "HTTP_PROXY",
                   " must be HOST:PORT, or an http, https or socks5 URL"));
}

}  // namespace plimsoll::kube
