"""Rights that are missing, and credentials that change."""

import json

import yaml

from cluster import STATUS_MAP, load, path_of
from harness import group
from story import DATA, LiveTest, workload

REASON = "MissingRBACRule"


class AccessTest(LiveTest):
    def setUp(self):
        super().setUp()
        self.use_crd(None)

    def stock_account(self, *without):
        """Cluster Autoscaler's rights, less some (verb, resource) pairs."""
        self.rbac = load(DATA / "stock-rbac.yaml")
        (self.role,) = (item for item in self.rbac if item["kind"] == "ClusterRole")
        for item in self.rbac:
            self.addCleanup(self.cluster.delete, path_of(item))
        return self.cluster.account([self.role_without(without) if item is self.role else item for item in self.rbac])

    def role_without(self, without):
        rules = [
            rule | {"verbs": [verb], "resources": [resource]}
            for rule in self.role["rules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            if (verb, resource) not in without
        ]
        return self.role | {"rules": rules}

    def grant_all_but(self, *without):
        self.cluster.patch(path_of(self.role), rules=self.role_without(without)["rules"])

    def missing(self):
        """The verb, resource and API group of each rule in the status ConfigMap."""
        status = yaml.safe_load(self.cluster.get(STATUS_MAP).get("data", {}).get("status", "{}"))
        words = [line.replace('"', "").split(" ") for line in status.get("message", "").splitlines()]
        return [(line[6], line[8], line[12]) for line in words]

    def test_each_missing_rule_is_one_event_and_is_in_the_status_until_it_is_granted(self):
        rules = [("list", "daemonsets"), ("watch", "poddisruptionbudgets"), ("update", "nodes")]
        self.start_plugin(groups=[group("idle", targetSize=1)])
        self.wait_for_size(nodes=1, pods=0)
        self.start_autoscaler("--record-duplicated-events", account=self.stock_account(*rules))
        self.eventually(self.missing, [("list", "daemonsets", "apps"), ("watch", "poddisruptionbudgets", "policy")])

        self.grant_all_but(("update", "nodes"))
        self.eventually(self.missing, [("update", "nodes", "")])
        self.grant_all_but()
        self.eventually(self.missing, [])

        events = self.cluster.items(f"/api/v1/events?fieldSelector=reason={REASON}")
        self.assertEqual([(event["type"], event["count"]) for event in events], [("Warning", 1)] * len(rules))
        for verb, resource in rules:
            self.assertIn(f'cannot {verb} resource "{resource}"', " ".join(event["message"] for event in events))

    def test_a_replica_that_may_not_take_the_lease_says_so(self):
        self.start_plugin()
        autoscaler = self.start_autoscaler(account=self.stock_account(("get", "leases")))
        self.eventually(self.missing, [("get", "leases", "coordination.k8s.io")])
        self.wait_for_event("ConfigMap", REASON, 'cannot get resource "leases"')

        self.grant_all_but()
        autoscaler.wait_for_loops()
        self.eventually(self.missing, [])
        self.assertEqual(len(self.events("ConfigMap", REASON)), 1)

    def test_a_rotated_kubeconfig_needs_no_restart(self):
        (config,) = load(self.chart_account)
        stale = config | {"users": [config["users"][0] | {"user": {"token": "expired"}}]}
        file = self.write("kubeconfig", json.dumps(stale))
        self.start_plugin()
        self.cluster.create(workload("web", 1))
        autoscaler = self.start_autoscaler(account=file)
        autoscaler.wait_for_log("HTTP 401")

        file.write_text("users: [", encoding="utf-8")
        autoscaler.wait_for_log(f"HTTP 401.*{file}")
        file.write_text(json.dumps(config), encoding="utf-8")
        self.wait_for_size(nodes=1, pods=1)

    def test_a_call_that_is_refused_is_made_again_with_a_new_credential(self):
        (config,) = load(self.chart_account)
        version = "client.authentication.k8s.io/v1beta1"
        tokens = ["revoked", config["users"][0]["user"]["token"]]
        answers = [{"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}} for token in tokens]
        file = self.write("answers", "\n".join(map(json.dumps, answers)))
        args = ["-c", 'head -n 1 "$0"; sed -i 1d "$0"', str(file)]
        config["users"][0]["user"] = {"exec": {"apiVersion": version, "command": "sh", "args": args}}
        self.plimsoll("quota", f"--kubeconfig={self.write('kubeconfig', json.dumps(config))}")
        self.assertEqual(file.read_text(encoding="utf-8"), "")
