"""The Cluster API provider, call by call, on v1beta1 objects that no controller acts on."""

import contextlib
import http.server
import json
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import capi_objects as capi
from cluster import Cluster, path_of, wait_for
from harness import BIN, ProgramTest, as_list, deployment, growth, node, quota
from programs import SERVICE
from story import require_tools

GROUP = "machines.example.com"  # As CAPI_GROUP.
CAPACITY = "capacity.cluster-autoscaler.kubernetes.io"
MARK = f"{GROUP}/delete-machine"
WORKERS = "MachineDeployment/default/workers"
KINDS = [*capi.CORE_KINDS, "FakeMachineTemplate"]


class ProviderTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        require_tools()
        cls.enterClassContext(mock.patch.dict(os.environ, CAPI_GROUP=GROUP))
        cls.cluster = cls.enterClassContext(Cluster(Path(cls.enterClassContext(tempfile.TemporaryDirectory()))))
        capi.install(cls.cluster, [capi.definition(GROUP, "v1beta1", kind) for kind in KINDS])
        for name in "team-a", "team-b":
            cls.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        cls.built_in = ["--cloud-provider=clusterapi", f"--cloud-config={cls.cluster.kubeconfig}"]

    def make(self, kind, name, spec, status=None, **metadata):
        item = capi.make(kind, name, spec, **metadata) | {"apiVersion": f"{GROUP}/v1beta1"}
        self.cluster.create(item)
        self.addCleanup(self.cluster.delete, path_of(item))
        if status:
            self.cluster.patch(f"{path_of(item)}/status", status=status)
        return self.cluster.get(path_of(item))

    def group(self, name, replicas=0, kind="MachineDeployment", annotations=None, spec=None, **metadata):
        size = capi.sizes(0, 10, GROUP) | {f"{CAPACITY}/cpu": "4", f"{CAPACITY}/memory": "16Gi"}
        spec = {"clusterName": "prod"} | ({} if replicas is None else {"replicas": replicas}) | (spec or {})
        return self.make(kind, name, spec, annotations=size | (annotations or {}), **metadata)

    def machine_set(self, owner, revision, replicas):
        metadata = {"ownerReferences": capi.owned_by(owner), "annotations": {capi.REVISION: str(revision)}}
        return self.make("MachineSet", f"set-{revision}", {"replicas": replicas}, **metadata)

    def machine(self, name, owner, **metadata):
        spec, status = {"providerID": f"fake:///{name}"}, {"nodeRef": {"name": name}}
        return self.make("Machine", name, spec, status, ownerReferences=capi.owned_by(owner), **metadata)

    def workers(self, *machines, replicas=None, **more):
        self.owner = self.group("workers", len(machines) if replicas is None else replicas, **more)
        self.set = self.machine_set(self.owner, 1, len(machines))
        return [self.machine(name, self.set) for name in machines]

    def replicas(self):
        return self.cluster.get(path_of(self.owner))["spec"]["replicas"]

    def marked(self):
        machines = self.cluster.items(f"/apis/{GROUP}/v1beta1/machines")
        return [each["metadata"]["name"] for each in machines if MARK in each["metadata"].get("annotations", {})]

    def serve(self, *flags, kubeconfig=None):
        source = f"--kubeconfig={kubeconfig or self.cluster.kubeconfig}"
        command = [str(BIN / "plimsoll-provider"), "--cloud-provider=clusterapi", source, "--listen=127.0.0.1:0"]
        self.address = self.start_server(*command, *flags).address

    def attempt(self, method, **request):
        command = ["grpcurl", "-plaintext", "-d", json.dumps(request), self.address, f"{SERVICE}/{method}"]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)

    def call(self, method, **request):
        result = self.attempt(method, **request)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def listed(self):
        self.call("Refresh")
        return {group["id"]: group for group in self.call("NodeGroups").get("nodeGroups", [])}

    def delete(self, *names, group=WORKERS):
        nodes = [{"providerID": f"fake:///{name}", "name": name} for name in names]
        return self.attempt("NodeGroupDeleteNodes", id=group, nodes=nodes).stderr

    def plan_with(self, *objects):
        result = self.plimsoll("plan", "-f", "-", "-o", "json", *self.built_in, stdin=as_list(list(objects)))
        return json.loads(result.stdout), result.stderr

    def test_discovery_ands_terms_and_ors_flags(self):
        self.machine_set(self.group("a", namespace="default"), 1, 0)
        self.group("b", kind="MachineSet", namespace="team-a", labels={"tier": "web"})
        self.group("c", kind="MachinePool", namespace="team-b", spec={"clusterName": "test"})
        self.group("no-group", annotations=capi.sizes(0, 0, GROUP))
        a, b, c = "MachineDeployment/default/a", "MachineSet/team-a/b", "MachinePool/team-b/c"
        for specs, expected in [
            ([], {a, b, c}),
            (["namespace=team-a", "namespace=team-b"], {b, c}),
            (["clusterName=prod"], {a, b}),
            (["clusterName=prod,tier=web"], {b}),
        ]:
            with self.subTest(specs):
                self.serve(*(f"--node-group-auto-discovery=clusterapi:{spec}" for spec in specs))
                self.assertEqual(set(self.listed()), expected)

    def test_a_bad_discovery_flag_is_named(self):
        for spec in "asg:tag=a", "clusterapi:clusterName=", "clusterapi:prod", "clusterapi:namespace=a,namespace=b":
            flag = f"--node-group-auto-discovery={spec}"
            self.assertIn(flag, self.plimsoll("plan", "-f", "-", *self.built_in, flag, status=2).stderr)

    def test_a_group_that_must_be_left_alone_says_why_and_stops_no_other(self):
        self.make("Cluster", "moving", {"paused": True})
        workers = {"machineDeployments": [{"name": "w", "replicas": 1}]}
        self.make("Cluster", "classy", {"topology": {"workers": workers}})
        self.group("a-typo", annotations=capi.sizes(0, "ten", GROUP))
        self.group("b-inverted", annotations=capi.sizes(5, 3, GROUP))
        self.group("c-paused", annotations={f"{GROUP}/paused": ""})
        self.group("d-moving", spec={"clusterName": "moving"})
        labels = {"topology.cluster.x-k8s.io/deployment-name": "w"}
        self.group("e-classy", spec={"clusterName": "classy"}, labels=labels)
        self.group("f-foreign", kind="MachinePool", annotations={f"{GROUP}/replicas-managed-by": "cloud"})
        self.group("g-unset", replicas=None)
        self.group("workers")
        plan, warnings = self.plan_with(deployment("web", 30))
        self.assertEqual(growth(plan), {WORKERS: 10})
        for pattern in ["a-typo.*not ten", "b-inverted.*above", "c-paused.*is paused", "d-moving.*Cluster is paused"]:
            self.assertRegex(warnings, pattern)
        for pattern in ["e-classy.*topology", "f-foreign.*another autoscaler", "g-unset.*replicas is not set"]:
            self.assertRegex(warnings, pattern)

    def test_an_empty_group_grows_by_its_infrastructure_template_and_annotations(self):
        status = {"capacity": {"cpu": "2", "memory": "8Gi", "pods": "20"}, "nodeInfo": {"architecture": "arm64"}}
        self.make("FakeMachineTemplate", "small", {}, status)
        reference = {"apiVersion": f"{GROUP}/v1beta1", "kind": "FakeMachineTemplate", "name": "small"}
        template = {
            "metadata": {"labels": {"node-role.kubernetes.io/gpu": "", "stays-on-machine": "yes"}},
            "spec": {"infrastructureRef": reference, "failureDomain": "zone-a"},
        }
        given = {"cpu": "8", "memory": "", "gpu-type": "nvidia.com/gpu", "gpu-count": "2"}
        given |= {"labels": "team=ml, tier=", "taints": "gpu=yes:NoSchedule"}
        self.group("workers", annotations={f"{CAPACITY}/{k}": v for k, v in given.items()}, spec={"template": template})
        suits = {"node-role.kubernetes.io/gpu": "", "team": "ml", "topology.kubernetes.io/zone": "zone-a"}
        suits |= {"kubernetes.io/arch": "arm64", "kubernetes.io/os": "linux"}
        tolerant = {"tolerations": [{"key": "gpu", "value": "yes"}]}

        def added(replicas, limits, **spec):
            containers = [{"name": "main", "resources": {"limits": limits}}]
            return growth(self.plan_with(deployment("web", replicas, containers=containers, **spec))[0]).get(WORKERS, 0)

        self.assertEqual(added(4, {"cpu": 4}, nodeSelector=suits, **tolerant), 2)
        self.assertEqual(added(3, {"memory": "8Gi"}, **tolerant), 3)
        self.assertEqual(added(5, {"nvidia.com/gpu": 1}, **tolerant), 3)
        self.assertEqual(added(21, {"cpu": "1m"}, **tolerant), 2)
        self.assertEqual(added(1, {"cpu": 1}), 0)
        self.assertEqual(added(1, {"cpu": 1}, nodeSelector={"stays-on-machine": "yes"}, **tolerant), 0)

    def test_a_malformed_annotation_is_named(self):
        for name, text in {"memory": "16 GB", "labels": "team", "taints": "gpu=yes"}.items():
            self.group(name, annotations={f"{CAPACITY}/{name}": text})
        plan, warnings = self.plan_with(deployment("web", 1))
        self.assertEqual(growth(plan), {})
        for name in "memory", "labels", "taints":
            self.assertIn(f"the annotation {CAPACITY}/{name} has", warnings)

    def test_options_come_from_annotations(self):
        given = {"scaledownunneededtime": "2M", "scaledownutilizationthreshold": "0.7", "maxnodeprovisiontime": "soon"}
        self.group("workers", annotations={f"{GROUP}/autoscaling-options-{k}": v for k, v in given.items()})
        self.serve()
        reply = self.call("NodeGroupGetOptions", id=WORKERS, defaults={"MaxNodeProvisionDuration": "900s"})
        options = reply["nodeGroupAutoscalingOptions"]
        names = "scaleDownUnneededDuration", "scaleDownUtilizationThreshold", "MaxNodeProvisionDuration"
        self.assertEqual([options[name] for name in names], ["120s", 0.7, "900s"])

    def test_each_machine_is_one_instance(self):
        self.workers("running", replicas=4)
        owners = capi.owned_by(self.set)
        self.make("Machine", "pending", {}, {"failureMessage": "trying again"}, ownerReferences=owners)
        self.make("Machine", "booting", {"providerID": "fake:///booting"}, ownerReferences=owners)
        self.make("Machine", "failed", {}, {"failureMessage": "no image", "phase": "Failed"}, ownerReferences=owners)
        leaving = path_of(self.machine("leaving", self.set, finalizers=["example.com/drain"]))
        self.cluster.delete(leaving)
        self.addCleanup(self.cluster.patch, leaving, metadata={"finalizers": None})
        self.serve()
        found = {each["id"]: each["status"] for each in self.call("NodeGroupNodes", id=WORKERS)["instances"]}
        self.assertEqual(found["clusterapi://default/failed"].pop("errorInfo")["errorMessage"], "no image")
        states = {"fake:///running": "Running", "fake:///booting": "Creating", "fake:///leaving": "Deleting"}
        states |= {"clusterapi://default/pending": "Creating", "clusterapi://default/failed": "Creating"}
        self.assertEqual(found, {key: {"instanceState": f"instance{state}"} for key, state in states.items()})
        self.assertEqual(self.call("NodeGroupForNode", node={"providerID": "other:///running"}), {"nodeGroup": {}})

    def test_a_surge_that_is_a_percentage_grows_with_the_group(self):
        self.workers("a", "b", spec={"strategy": {"rollingUpdate": {"maxSurge": "50%"}}})
        self.machine_set(self.owner, 2, 0)
        nodes = [node(name) | {"spec": {"providerID": f"fake:///{name}"}} for name in "ab"]
        # Four replicas may have six Machines, and five may have eight.
        for limit, added in (4, 0), (5, 1), (7, 2):
            plan, _ = self.plan_with(*nodes, deployment("web", 20), quota("all", hard={"resources": {"nodes": limit}}))
            self.assertEqual(growth(plan).get(WORKERS, 0), added)

    def test_a_delete_that_is_repeated_takes_no_second_machine(self):
        self.workers("a", "b", "c")
        self.serve()
        self.assertEqual([self.delete("b"), self.delete("b")], ["", ""])
        self.assertEqual((self.replicas(), self.marked()), (2, ["b"]))
        self.assertIn("yet to delete Machine b", self.attempt("NodeGroupIncreaseSize", id=WORKERS, delta=1).stderr)

    def test_no_delete_where_another_machine_might_go(self):
        a, _ = self.workers("a", "b", annotations=capi.sizes(1, 10, GROUP))
        self.serve()

        def assert_refused(reason, *names):
            wait_for(repr(reason), lambda: reason in self.listed()[WORKERS].get("plimsollCannotDelete", ""))
            self.assertIn(reason, self.delete(*names))

        self.assertIn("minimum size is 1", self.delete("a", "b"))
        self.assertIn("not in the group", self.delete("stranger"))
        self.assertIn("own choice", self.attempt("NodeGroupDecreaseTargetSize", id=WORKERS, delta=-1).stderr)
        self.cluster.patch(path_of(self.owner), spec={"replicas": 3})
        assert_refused("2 Machines for 3 replicas", "b")
        self.call("NodeGroupDecreaseTargetSize", id=WORKERS, delta=-1)
        self.cluster.patch(path_of(a), metadata={"annotations": {MARK: "yes"}})
        assert_refused("Machine a has the annotation", "b")
        self.machine_set(self.owner, 2, 0)
        assert_refused("rolling out", "b")
        self.assertEqual((self.replicas(), self.marked()), (2, ["a"]))

    def test_a_machine_pool_shrinks_only_by_its_machines(self):
        name = "MachinePool/default/pool"
        self.owner = self.group("pool", 2, "MachinePool", spec={"providerIDList": ["fake:///a", "fake:///b"]})
        self.serve()
        self.assertIn("no Machines", self.listed()[name]["plimsollCannotDelete"])
        self.assertIn("has no Machine", self.delete("a", group=name))
        for each in "ab":
            self.make("Machine", each, {"providerID": f"fake:///{each}"}, labels={f"{GROUP}/pool-name": "pool"})
        wait_for("its Machines", lambda: not self.delete("a", group=name))
        self.assertEqual(len(self.call("NodeGroupNodes", id=name)["instances"]), 2)
        self.assertEqual((self.replicas(), self.marked()), (1, ["a"]))

        self.cluster.delete(f"/apis/{GROUP}/v1beta1/namespaces/default/machines/b")
        self.cluster.patch(path_of(self.owner), spec={"providerIDList": ["fake:///a"]})
        wait_for("a hold", lambda: "a was marked and did not go" in self.listed()[name].get("plimsollCannotDelete", ""))

    def test_a_machine_of_another_cluster_is_not_deleted_as_unregistered(self):
        (machine,) = self.workers("a")
        self.serve()
        nodes = [{"providerID": "fake:///a", "name": "fake:///a"}]
        self.assertIn("another cluster", self.attempt("NodeGroupDeleteNodes", id=WORKERS, nodes=nodes).stderr)
        self.assertEqual((self.replicas(), self.marked()), (1, []))

        lost = {"type": "NodeHealthy", "status": "False", "reason": "NodeNotFound"}
        self.cluster.patch(f"{path_of(machine)}/status", status={"conditions": [lost]})
        wait_for("the delete", lambda: not self.attempt("NodeGroupDeleteNodes", id=WORKERS, nodes=nodes).stderr)
        self.assertEqual((self.replicas(), self.marked()), (0, ["a"]))

    def test_what_will_never_run_is_given_up_as_far_as_the_minimum(self):
        self.workers(replicas=3, annotations=capi.sizes(1, 10, GROUP))
        self.serve()
        self.assertIn("minimum size", self.attempt("NodeGroupDecreaseTargetSize", id=WORKERS, delta=-3).stderr)
        self.assertEqual(self.replicas(), 1)

        for name in "abc":
            self.make("Machine", name, {"providerID": f"fake:///{name}"}, ownerReferences=capi.owned_by(self.set))
        self.cluster.patch(path_of(self.owner), spec={"replicas": 3})
        self.serve()
        self.assertIn("minimum size", self.delete(*"abc"))
        self.assertEqual((self.replicas(), len(self.marked())), (1, 2))

    def test_a_machine_that_is_stuck_deleting_does_not_swallow_an_increase(self):
        self.workers("a", replicas=2, annotations={f"{GROUP}/autoscaling-options-maxnodeprovisiontime": "6s"})
        stuck = path_of(self.machine("stuck", self.set, finalizers=["example.com/volume"]))
        self.addCleanup(self.cluster.patch, stuck, metadata={"finalizers": None})
        self.serve()
        self.cluster.delete(stuck)

        def target():
            self.call("Refresh")
            return self.call("NodeGroupTargetSize", id=WORKERS)["targetSize"]

        wait_for("its replica to be given up", lambda: target() == 1)
        self.call("NodeGroupIncreaseSize", id=WORKERS, delta=1)
        self.assertEqual((self.replicas(), target()), (3, 2))

    def test_a_rollout_is_seen_before_its_machine_set(self):
        def template(version, secret):
            reference = {"apiVersion": f"{GROUP}/{version}", "kind": "FakeMachineTemplate", "name": "small"}
            return {"spec": {"infrastructureRef": reference, "bootstrap": {"dataSecretName": secret}}}

        self.workers("a", spec={"template": template("v1beta1", "old")})
        self.cluster.patch(path_of(self.set), spec={"template": template("v1alpha4", "old")})
        self.serve()

        def after(field, **spec):
            self.cluster.patch(path_of(self.owner), spec=spec)
            return wait_for(field, lambda: self.listed()[WORKERS].get(field))

        self.assertNotIn("plimsollSurge", self.listed()[WORKERS])
        self.assertEqual(after("plimsollSurge", template=template("v1beta1", "new")), 1)
        self.assertIn("spec.paused", after("plimsollCannotResize", paused=True))
        self.assertNotIn("plimsollSurge", self.listed()[WORKERS])
        soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 2))
        undone = {"paused": False, "template": template("v1beta1", "old")}
        self.assertEqual(after("plimsollSurge", rolloutAfter=soon, **undone), 1)

    def test_a_rollout_to_larger_machines_is_charged_for_all_of_them(self):
        self.workers("a", "b", annotations={f"{CAPACITY}/cpu": "16"})
        self.machine_set(self.owner, 2, 0)
        nodes = [node(name) | {"spec": {"providerID": f"fake:///{name}"}} for name in "ab"]
        # Each of three replicas will have 16 cores, and so will the surge.
        for limit, added in (63, 0), (72, 1):
            plan, _ = self.plan_with(*nodes, deployment("web", 20), quota("all", hard={"resources": {"cpu": limit}}))
            self.assertEqual(growth(plan).get(WORKERS, 0), added)

    def serve_through_relay(self, on_write):
        """`on_write` is handed a function that sends the write on. It returns the answer, or None to lose it."""
        cluster, self.reads = self.cluster, []
        reads = self.reads

        class Relay(http.server.BaseHTTPRequestHandler):
            def handle(self):
                with contextlib.closing(cluster.connect()) as self.api:
                    super().handle()

            def send_on(self):
                headers = {"Authorization": f"Bearer {cluster.token}", "Content-Type": "application/json"}
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                self.api.request(self.command, self.path, body, headers)
                return self.api.getresponse()

            def answer(self, response):
                self.send_response(response.status)
                self.end_headers()
                with contextlib.suppress(OSError, http.client.HTTPException), response:
                    while data := response.read1():
                        self.wfile.write(data)

            def do_GET(self):
                reads.append(self.path)
                self.answer(self.send_on())

            def do_PUT(self):
                if response := on_write(self.send_on) if self.path.endswith("/scale") else self.send_on():
                    self.answer(response)

            def log_message(self, *_):
                pass

        relay = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        threading.Thread(target=relay.serve_forever).start()
        self.addCleanup(relay.shutdown)
        config = {"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}]}
        config["clusters"] = [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{relay.server_port}"}}]
        self.serve(kubeconfig=self.write("kubeconfig", json.dumps(config)))

    def test_a_resize_is_applied_once_whatever_becomes_of_its_answers(self):
        self.workers()

        def lose_the_request(_):
            return None

        def conflict_with_a_status_write(send):
            self.cluster.patch(f"{path_of(self.owner)}/status", status={"replicas": 0})
            return send()

        def lose_the_answer(send):
            self.assertEqual(send().status, 200)

        fates = [lose_the_request, conflict_with_a_status_write, lose_the_answer]
        self.serve_through_relay(lambda send: fates.pop(0)(send))
        self.call("NodeGroupIncreaseSize", id=WORKERS, delta=2)
        self.assertEqual((self.replicas(), fates), (2, []))
        self.assertEqual(self.call("NodeGroupTargetSize", id=WORKERS), {"targetSize": 2})

    def test_a_resize_yields_to_a_second_writer(self):
        self.workers("a", "b")

        def come_second(send):
            self.cluster.patch(path_of(self.owner), spec={"replicas": self.replicas() + 1})
            return send()

        self.serve_through_relay(come_second)
        self.assertIn("another writer", self.delete("a"))
        self.assertEqual((self.replicas(), self.marked()), (3, []))
        self.assertIn("another writer", self.attempt("NodeGroupIncreaseSize", id=WORKERS, delta=2).stderr)
        self.assertEqual(self.replicas(), 4)

    def test_an_increase_is_refused_if_the_target_has_moved_since_it_was_read(self):
        self.workers()
        self.serve()
        self.call("NodeGroupTargetSize", id=WORKERS)
        self.cluster.patch(path_of(self.owner), spec={"replicas": 3})
        wait_for("the watch", lambda: "3 replicas" in self.listed()[WORKERS].get("plimsollCannotDelete", ""))
        self.assertIn("another writer", self.attempt("NodeGroupIncreaseSize", id=WORKERS, delta=2).stderr)
        self.assertEqual(self.replicas(), 3)

    def test_it_watches_and_does_not_poll(self):
        self.workers()
        self.serve_through_relay(None)
        self.listed()
        wait_for("a watch of each kind", lambda: sum("watch=true" in path for path in self.reads) >= 5)
        self.reads.clear()
        self.group("later")
        wait_for("the new group", lambda: len(self.listed()) == 2)
        self.assertEqual([path for path in self.reads if "watch=true" not in path], [])

    def test_a_missing_rule_or_api_is_named(self):
        account = self.cluster.account([{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody"}}])
        command = ["plan", "-f", "-", "--cloud-provider=clusterapi"]
        dump = as_list([deployment("web", 1)])
        refused = self.plimsoll(*command, f"--cloud-config={account}", stdin=dump, status=1)
        self.assertRegex(refused.stderr, 'cannot list resource "machine')
        with mock.patch.dict(os.environ, CAPI_GROUP=""):
            absent = self.plimsoll(*command, self.built_in[1], stdin=dump, status=1)
        self.assertIn("does not serve Machine", absent.stderr)
