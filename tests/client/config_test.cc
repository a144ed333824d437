// Nothing here opens a socket.
#include <atomic>
#include <csignal>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "kube/client/credentials.h"
#include "kube/client/kubeconfig.h"
#include "tests/client/eventually.h"
#include "tests/client/folder.h"

namespace plimsoll::kube {
namespace {

const std::string kServer = "server: 'https://cluster.invalid'";
const std::string kPlugin =
    "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: ./login";
const std::atomic<bool> kNever = false;
const absl::Time kStart = absl::FromCivil(absl::CivilHour(2030, 1, 1, 0), absl::UTCTimeZone());

Config Load(const ClientOptions& options, const Environment& environment = {}) {
  absl::StatusOr<Config> config = LoadConfig(options, environment);
  REQUIRE(config.status() == absl::OkStatus());
  return *config;
}

Deadline Patient() { return {absl::Minutes(1), kNever, kNever}; }

Credentials At(CredentialSource& source, absl::Duration elapsed) {
  const auto credentials = source.Get(kStart + elapsed, Patient());
  REQUIRE(credentials.status() == absl::OkStatus());
  return *credentials;
}

absl::StatusOr<Credentials> After401(CredentialSource& source, absl::Duration elapsed) {
  return source.Replace(At(source, elapsed), kStart + elapsed, Patient());
}

// A script's line that prints an ExecCredential with the members `status`.
std::string Prints(const std::string& status) {
  return R"(cat <<END
{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {)" +
         status + "}}\nEND\n";
}

TEST_CASE("a kubeconfig gives the server, the trust and the user") {
  const Folder folder;
  const Config config =
      Load({.kubeconfig = folder.Kubeconfig(
                "server: 'https://me:pw@[::1]:6443/k8s/', certificate-authority: pki/ca.crt, "
                "tls-server-name: api, proxy-url: 'socks5://proxy.invalid:1080'",
                "client-certificate-data: Y2VydA==, client-key: /keys/me.key, as: jo, as-uid: 7, "
                "as-groups: [a, b], as-user-extra: {acme.com/team: [x]}")});

  CHECK(config.cluster.server.ToString() == "https://[::1]:6443/k8s");
  CHECK(config.cluster.authority.file == folder.path() + "/pki/ca.crt");
  CHECK(config.cluster.tls_server_name == "api");
  CHECK(config.cluster.proxy_url == "socks5://proxy.invalid:1080");
  CHECK(config.user.certificate.data == "cert");
  CHECK(config.user.key.file == "/keys/me.key");
  CHECK(config.user.impersonation ==
        std::vector<std::string>{"Impersonate-User: jo", "Impersonate-Uid: 7",
                                 "Impersonate-Group: a", "Impersonate-Group: b",
                                 "Impersonate-Extra-acme.com%2Fteam: x"});
}

TEST_CASE("a kubeconfig may merge maps, within limits") {
  const Folder folder;
  const auto load = [&](const std::string& cluster) {
    return ClientOptions{.kubeconfig =
                             folder.Kubeconfig("server: 'https://a', " + cluster, "token: t")};
  };
  const Config config = Load(load("<<: {server: 'https://b', tls-server-name: api}"));
  CHECK(config.cluster.server.ToString() == "https://a:443");
  CHECK(config.cluster.tls_server_name == "api");
  const auto complaint = [&](const std::string& cluster) {
    return std::string(Client::Create(load(cluster)).status().message());
  };
  CHECK(complaint("<<: &loop {<<: *loop}").ends_with("an alias refers to itself"));
  CHECK(complaint("x: &x " + std::string(6 << 20, 'x') + ", y: [*x, *x]")
            .ends_with("expands past the limit of 16 MiB"));
}

TEST_CASE("a kubeconfig may be saved by Windows, and another encoding is named as the cause") {
  const Folder folder;
  folder.Kubeconfig(kServer, "token: 007");
  const std::string text = absl::StrReplaceAll(folder.Read("config"), {{"\n", "\r\n"}});
  std::string utf16 = "\xFF\xFE";
  for (const char c : text) utf16 += {c, '\0'};
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, utf16})
    CHECK(Load({.kubeconfig = folder.Write("saved", saved)}).user.token.data == "007");
  for (const std::string& saved : {utf16.substr(2), "# caf\xE9\n" + text}) {
    CHECK(Says(LoadConfig({.kubeconfig = folder.Write("saved", saved)}, {}).status(),
               "must be text in UTF-8"));
  }
}

TEST_CASE("a bad kubeconfig is refused by its key, and no credential is quoted") {
  struct Row {
    std::string cluster, user, says;
  };
  const Row row = GENERATE(values<Row>({
      {"", "", "cluster.server: must be an http or https URL"},
      {"server: 'ftp://me:SECRET@host'", "", "server: must be"},
      {kServer + ", proxy-url: 'gopher://me:SECRET@host'", "", "proxy-url: must be"},
      {kServer + ", insecure-skip-tls-verify: SECRET", "", "must be true or false"},
      {kServer + ", insecure-skip-tls-verify: true, certificate-authority: ca", "", "cannot be"},
      {kServer, "client-key: k, client-key-data: SECRETAA", "cannot be given with client-key-data"},
      {kServer, "client-key-data: 'SECRET!'", "client-key-data: is not base64"},
      {kServer, "client-certificate: c", "client-key: is required"},
      {kServer, "token: [SECRET]", "users[0].user.token: must be a single value"},
      {kServer, "token: SECRET, username: jo", "cannot be given with a token"},
      {kServer, "token: *SECRET", "no anchor of that name"},
      {kServer, R"(token: "SECRET\nHost: x")", "the token has control characters"},
      {kServer, "tokenFile: absent", "absent: No such file"},
      {kServer, R"(as: "jo\nHost: x")", "as: must not have control characters"},
      {kServer, "as-groups: [a]", "as: is required"},
      {kServer, "auth-provider: {name: oidc}", "use an exec plugin"},
      {kServer, kPlugin + "}, auth-provider: {name: oidc}", "cannot be given with exec"},
      {kServer, "exec: {apiVersion: v1, command: c}", "exec.apiVersion: must be"},
      {kServer, "exec: {apiVersion: client.authentication.k8s.io/v1, command: c}",
       "interactiveMode"},
  }));
  const Folder folder;
  const absl::Status status =
      Client::Create({.kubeconfig = folder.Kubeconfig(row.cluster, row.user)}).status();
  CAPTURE(row.says, status);
  CHECK(absl::IsInvalidArgument(status));
  CHECK(Says(status, row.says));
  CHECK_FALSE(Says(status, "SECRET"));
}

TEST_CASE("in a KUBECONFIG list the first file to set a name wins, and paths are its own") {
  const Folder folder;
  const std::string first = folder.Write("a/config", R"(
current-context: work
users: [{name: u, user: {tokenFile: token}}])");
  const std::string second = folder.Write("b/config", R"(
current-context: home
contexts:
- {name: work, context: {cluster: work, user: u}}
- {name: home, context: {cluster: home}}
- {name: lost, context: {cluster: nowhere}}
clusters:
- {name: work, cluster: {server: 'https://work.invalid'}}
- {name: home, cluster: {server: 'https://home.invalid'}}
users: [{name: u, user: {token: other}}])");
  const Environment environment{.kubeconfig = first + ":" + folder.path() + "/absent::" + second};

  const Config config = Load({.like_kubectl = true}, environment);
  CHECK(config.cluster.server.host == "work.invalid");
  CHECK(config.user.token.file == folder.path() + "/a/token");
  CHECK(config.user.token.data.empty());

  CHECK(Load({.context = "home", .like_kubectl = true}, environment).cluster.server.host ==
        "home.invalid");
  CHECK(Says(LoadConfig({.context = "hom", .like_kubectl = true}, environment).status(),
             R"(there is no context "hom")"));
  CHECK(Says(LoadConfig({.context = "lost", .like_kubectl = true}, environment).status(),
             R"(there is no cluster "nowhere")"));
  CHECK(Says(LoadConfig({}, environment).status(), "no cluster is configured"));
}

TEST_CASE("the flags come first, then the home folder if like kubectl, then the pod") {
  const Folder home;
  home.Kubeconfig(kServer, "");
  const std::string file = home.Write(".kube/config", home.Read("config"));
  const Environment environment{.home = home.path(), .service_host = "::1", .service_port = "8443"};
  const auto server = [&](const ClientOptions& options) {
    return Load(options, environment).cluster.server.ToString();
  };
  CHECK(server({.kubeconfig = file, .server = "other.invalid"}) == "https://cluster.invalid:443");
  CHECK(server({.server = "other.invalid", .like_kubectl = true}) == "http://other.invalid:80");
  CHECK(server({.like_kubectl = true}) == "https://cluster.invalid:443");
  CHECK(server({}) == "https://[::1]:8443");
}

TEST_CASE("a pod's token is read again after a minute, or at once after a 401") {
  const Folder account;
  account.Write("ca.crt", "authority");
  const std::string token = account.Write("token", "one\n");
  CredentialSource source(
      Load({}, {.service_host = "::1", .service_port = "1", .service_account = account.path()}));
  REQUIRE(source.Load().ok());
  CHECK(At(source, absl::Seconds(0)).authority == "authority");

  account.Write("token", "two\n");
  CHECK(At(source, absl::Seconds(59)).secret == "one");
  CHECK(At(source, absl::Seconds(60)).secret == "two");

  account.Write("token", "three\n");
  CHECK(After401(source, absl::Seconds(61)).value().secret == "three");

  std::filesystem::remove(token);
  CHECK(At(source, absl::Hours(1)).secret == "three");
}

TEST_CASE("a rotated kubeconfig is read again after a minute, a 401 or a failed connection") {
  const Folder folder;
  CredentialSource source(Load({.kubeconfig = folder.Kubeconfig(kServer, "token: one")}));
  CHECK(At(source, {}).secret == "one");

  folder.Kubeconfig(kServer, "token: two");
  CHECK(At(source, absl::Seconds(59)).secret == "one");
  CHECK(At(source, absl::Seconds(60)).secret == "two");

  folder.Kubeconfig(kServer, "token: three");
  CHECK(After401(source, absl::Seconds(60)).value().secret == "three");

  folder.Kubeconfig(kServer + ", certificate-authority-data: Y2E=",
                    "client-certificate-data: Y2VydA==, client-key-data: a2V5");
  source.ExpireFiles();
  CHECK(At(source, absl::Seconds(60)) == Credentials{"ca", "cert", "key", "Bearer", ""});
}

TEST_CASE("a kubeconfig that turns bad leaves the old credentials in use, and explains a 401") {
  const auto [cluster, user, says] = GENERATE(table<std::string, std::string, std::string>({
      {kServer, "token: [", "config: line "},
      {kServer, "", "now has no credentials"},
      {kServer, "tokenFile: absent", "No such file"},
      {kServer, "client-certificate-data: Y2VydA==, client-key-data: LS0tLS1CRUdJTiBL", "no END"},
      {"server: 'https://other.invalid'", "token: two", "names the server https://other.invalid"},
  }));
  const Folder folder;
  CredentialSource source(Load({.kubeconfig = folder.Kubeconfig(kServer, "token: one")}));
  REQUIRE(source.Load().ok());
  folder.Kubeconfig(cluster, user);
  CHECK(At(source, absl::Hours(1)).secret == "one");
  const absl::Status why = After401(source, absl::Hours(1)).status();
  CAPTURE(why);
  CHECK(Says(why, says));
}

TEST_CASE("a client keeps to its context for as long as the kubeconfig has it") {
  const Folder folder;
  const auto write = [&](const std::string& contexts) {
    return folder.Write("config", "clusters: [{name: c, cluster: {" + kServer + R"(}}]
users: [{name: a, user: {token: a}}, {name: b, user: {token: b}}]
)" + contexts);
  };
  const std::string a = "{name: a, context: {cluster: c, user: a}}";
  const std::string b = "{name: b, context: {cluster: c, user: b}}";
  CredentialSource source(Load({.kubeconfig = write("current-context: a\ncontexts: [" + a + "]")}));
  write("current-context: b\ncontexts: [" + a + ", " + b + "]");
  CHECK(At(source, absl::Hours(1)).secret == "a");
  write("current-context: b\ncontexts: [" + b + "]");
  CHECK(At(source, absl::Hours(2)).secret == "b");
}

TEST_CASE("a user name and password are basic authentication") {
  const Folder folder;
  CredentialSource source(
      Load({.kubeconfig = folder.Kubeconfig(kServer, "username: jo, password: pw")}));
  CHECK(At(source, {}).scheme == "Basic");
  CHECK(At(source, {}).secret == "am86cHc=");
}

TEST_CASE("an exec plugin gets its arguments as they are, its variables and the cluster") {
  const Folder folder;
  folder.Write("login", R"sh(#!/bin/sh
printf '%s|' "$@" "$REGION" "$KUBERNETES_EXEC_INFO" >"${0%/*}/input"
)sh" + Prints(R"("clientCertificateData": "cert", "clientKeyData": "key")"));
  CredentialSource source(
      Load({.kubeconfig = folder.Kubeconfig(
                kServer + ", extensions: [{name: client.authentication.k8s.io/exec, "
                          "extension: {n: 1, on: true, s: '2', t: 007}}]",
                kPlugin + ", args: ['a b', '$HOME;*'], env: [{name: REGION, value: north}], "
                          "provideClusterInfo: true}")}));

  CHECK(At(source, {}).certificate == "cert");
  CHECK(At(source, {}).key == "key");
  CHECK(
      folder.Read("input") ==
      R"(a b|$HOME;*|north|{"apiVersion":"client.authentication.k8s.io/v1",)"
      R"("kind":"ExecCredential","spec":{"cluster":{"config":{"n":1,"on":true,"s":"2","t":"007"},)"
      R"("server":"https://cluster.invalid:443"},"interactive":false}}|)");
}

// Its token has an x for each run so far, and expires at 01:00. It waits while `login.slow` exists.
struct CountingPlugin {
  CountingPlugin() {
    folder.Write("login", R"sh(#!/bin/sh
printf x >>"$0.runs"
while [ -e "$0.slow" ]; do sleep 0.01; done
[ ! -e "$0.broken" ] || exit 1
)sh" + Prints(R"sh("token": "$(cat "$0.runs")", "expirationTimestamp": "2030-01-01T01:00:00Z")sh"));
  }

  bool HasRun(const std::string& runs) const {
    return Eventually([&] { return folder.Read("login.runs") == runs; });
  }

  const Folder folder;
  CredentialSource source{Load({.kubeconfig = folder.Kubeconfig(kServer, kPlugin + "}")})};
};

TEST_CASE_METHOD(CountingPlugin, "an exec plugin's answer is kept until it is refused") {
  const Credentials first = At(source, {});
  CHECK(first.secret == "x");
  CHECK(After401(source, absl::Minutes(30)).value().secret == "xx");
  // From a call that was already under way.
  CHECK(source.Replace(first, kStart + absl::Minutes(30), Patient()).value().secret == "xx");
  CHECK(folder.Read("login.runs") == "xx");
}

TEST_CASE_METHOD(CountingPlugin, "a slow exec plugin runs ahead of expiry, and holds up no call") {
  CHECK(At(source, {}).secret == "x");
  const std::string slow = folder.Write("login.slow", "");
  CHECK(At(source, absl::Minutes(55)).secret == "x");
  REQUIRE(HasRun("xx"));
  CHECK(At(source, absl::Minutes(61)).secret == "x");

  std::filesystem::remove(slow);
  CHECK(Eventually([&] { return At(source, absl::Minutes(55)).secret == "xx"; }));
}

TEST_CASE_METHOD(CountingPlugin, "an exec plugin outlives a call that gives up on it") {
  const std::string slow = folder.Write("login.slow", "");
  const absl::Status status = source.Get(kStart, {absl::Milliseconds(20), kNever, kNever}).status();
  CHECK(absl::IsDeadlineExceeded(status));
  CHECK(Says(status, "waiting for exec plugin"));
  REQUIRE(HasRun("x"));

  std::filesystem::remove(slow);
  CHECK(At(source, {}).secret == "x");
}

TEST_CASE_METHOD(CountingPlugin, "an exec plugin that breaks leaves its last answer in use") {
  CHECK(At(source, {}).secret == "x");
  const std::string broken = folder.Write("login.broken", "");
  CHECK(Says(After401(source, absl::Minutes(56)).status(), "exited with status 1"));
  CHECK(At(source, absl::Minutes(56)).secret == "x");

  std::filesystem::remove(broken);
  CHECK(Eventually([&] { return At(source, absl::Minutes(57)).secret != "x"; }));
}

TEST_CASE("an exec plugin that fails is named, and its output is not quoted") {
  struct Row {
    std::string script, says;
  };
  const Row row = GENERATE(values<Row>({
      {"", "No such file or directory. Install it"},
      {"echo SECRET; exit 3", "exited with status 3"},
      {"echo SECRET", "did not print an ExecCredential"},
      {"exec yes SECRET", "printed over 16 MiB"},
      {Prints(R"("clientKeyData": "SECRET")"), "both a certificate and its key"},
      {Prints(R"("token": "a", "expirationTimestamp": "SECRET")"), "is not a time"},
  }));
  const Folder folder;
  if (!row.script.empty()) folder.Write("login", "#!/bin/sh\n" + row.script);
  CredentialSource source(
      Load({.kubeconfig = folder.Kubeconfig(kServer, kPlugin + ", installHint: Install it}")}));
  const absl::Status status = source.Get(kStart, {absl::Minutes(1), kNever, kNever}).status();
  CAPTURE(status);
  CHECK(absl::IsUnauthenticated(status));
  CHECK(Says(status, "exec plugin"));
  CHECK(Says(status, row.says));
  CHECK_FALSE(Says(status, "SECRET"));
}

TEST_CASE("an exec plugin that hangs ends with its client") {
  const Folder folder;
  folder.Write("login", "#!/bin/sh\necho $$ >\"$0.pid\"\nexec sleep 3600\n");
  {
    CredentialSource source(Load({.kubeconfig = folder.Kubeconfig(kServer, kPlugin + "}")}));
    CHECK_FALSE(source.Get(kStart, {absl::ZeroDuration(), kNever, kNever}).ok());
    REQUIRE(Eventually([&] { return !folder.Read("login.pid").empty(); }));
  }
  CHECK(kill(std::stoi(folder.Read("login.pid")), 0) != 0);
}

}  // namespace
}  // namespace plimsoll::kube
