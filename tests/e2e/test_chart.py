"""The chart: what its values give, and what the real API server makes of that."""

import re
import subprocess
from itertools import product

import yaml

from helm import CHART, HelmError, helm, pod_spec, render
from cluster import QUOTAS, ApiError, collection_of, load, path_of, wait_for
from harness import EXAMPLE, ROOT, ProgramTest, node, quota
from random_clusters import manifest
from story import LiveTest, require_tools

CLOUDS = {name: load(ROOT / f"examples/clouds/{name}.yaml")[0] for name in ("aws", "azure", "gce")}
REMOTE = {"cloudConfig": {"address": "my-plugin:8086"}}
SIDECAR = {"plugin": {"image": "my-plugin:1"}}
BATCH = {"provisioningRequests": True, "capacityBuffers": True}


def cluster_api(**values):
    return {"cloudProvider": "clusterapi", "clusterAPI": values}


def flags(values):
    return pod_spec(render(values))["containers"][0]["args"]


def rights(values):
    """The ClusterRole's, as (verb, API group, resource)."""
    rules = render(REMOTE | values)["ClusterRole"]["rules"]
    return {right for rule in rules for right in product(rule["verbs"], rule["apiGroups"], rule["resources"])}


def reading(group, *resources):
    return set(product(["list", "watch"], [group], resources))


def volume_at(spec, container, folder):
    (mount,) = (mount for mount in container["volumeMounts"] if mount["mountPath"] == folder)
    assert "subPath" not in mount
    (volume,) = (volume for volume in spec["volumes"] if volume["name"] == mount["name"])
    return volume


class RenderTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        require_tools()

    def test_it_passes_helm_lint(self):
        for values in REMOTE, cluster_api(), *CLOUDS.values():
            self.assertNotRegex(helm("lint", "--strict", CHART, values=values), "WARNING|ERROR")

    def test_a_sidecar_is_refused_where_it_would_never_start(self):
        with self.assertRaisesRegex(HelmError, "1.29 or later"):
            helm("template", CHART, "--kube-version=1.28.9", values=SIDECAR)

    def test_the_values_of_the_first_release_suffice(self):
        lacking = dict.fromkeys(["cloudProvider", "plugin", "clusterAPI", "env", *BATCH])
        self.assertEqual(flags(REMOTE | lacking), flags(REMOTE))

    def test_extra_args_in_cluster_autoscalers_form_and_in_ours(self):
        extra = {
            "balancing-ignore-label_1": "a_b",
            "balancing-ignore-label_2": 'c: "d" #e',
            "max-nodes-total": 1000000,
            "scale-down-enabled": False,
            "skip-headers": None,
            "startup-taint": ["f", "g"],
        }
        expected = ["--balancing-ignore-label=a_b", '--balancing-ignore-label=c: "d" #e', "--max-nodes-total=1000000"]
        expected += ["--scale-down-enabled=false", "--skip-headers", "--startup-taint=f", "--startup-taint=g"]
        self.assertEqual(flags(REMOTE | {"extraArgs": extra}), flags(REMOTE) + expected)

    def test_the_role_follows_names_in_extra_args(self):
        names = {"leader-elect-resource-name": "lock", "status-config-map-name": "report"}
        rules = render(REMOTE | {"extraArgs": names})["Role"]["rules"]
        named = {rule["resources"][0]: rule["resourceNames"] for rule in rules if "resourceNames" in rule}
        self.assertEqual(named, {"leases": ["lock"], "configmaps": ["report"]})

    def test_devices_and_gangs_may_always_be_read(self):
        needed = reading("resource.k8s.io", "resourceslices", "deviceclasses", "resourceclaims")
        needed |= reading("resource.k8s.io", "resourceclaimtemplates")
        for group in "scheduling.k8s.io", "scheduling.x-k8s.io", "scheduling.volcano.sh":
            needed |= reading(group, "podgroups")
        self.assertEqual(needed - rights({}), set())

    def test_the_role_follows_the_flags_for_requests_and_buffers(self):
        group, switch = "autoscaling.x-k8s.io", "enable-provisioning-requests"
        halves = "capacity-buffer-controller-enabled", "capacity-buffer-pod-injection-enabled"
        self.assertEqual(flags(REMOTE | BATCH), flags(REMOTE) + [f"--{flag}" for flag in (switch, *halves)])

        requests = reading(group, "provisioningrequests") | reading("", "podtemplates")
        requests.add(("patch", group, "provisioningrequests/status"))
        buffers = reading(group, "capacitybuffers") | reading("", "podtemplates", "resourcequotas")
        buffers.add(("patch", group, "capacitybuffers/status"))
        always = rights({})
        for values, added in [
            ({"provisioningRequests": True}, requests),
            ({"capacityBuffers": True}, buffers),
            (BATCH | {"dryRun": True}, {right for right in requests | buffers if right[0] != "patch"}),
            ({"extraArgs": {switch: None, halves[0]: True}}, requests | buffers),
            ({"extraArgs": {switch: "false", f"{halves[1]}_1": "True"}}, buffers),
            (BATCH | {"extraArgs": {switch: False, halves[0]: [True, False], halves[1]: 0}}, set()),
        ]:
            with self.subTest(values):
                self.assertEqual(rights(values) - always, added)

    def test_each_clouds_wrapper_is_told_to_listen_on_loopback_where_plimsoll_calls(self):
        for name, values in CLOUDS.items():
            with self.subTest(name):
                objects = render(values)
                (sidecar,) = pod_spec(objects)["initContainers"]
                self.assertEqual(sidecar["args"], [*values["plugin"]["args"], "--address=127.0.0.1:8086"])
                config = yaml.safe_load(objects["ConfigMap"]["data"]["cloud-config"])
                self.assertEqual(config, values["cloudConfig"] | {"address": "127.0.0.1:8086"})
                annotations = objects["ServiceAccount"]["metadata"]["annotations"]
                self.assertEqual(annotations, values["serviceAccount"]["annotations"])
                self.plimsoll("plan", *EXAMPLE, *flags(values)[len(flags(REMOTE)):])

    def test_a_sidecar_has_fields_of_its_own_and_shares_only_its_socket(self):
        fields = {
            "command": ["/plugin"],
            "args": ["--socket=$(PLUGIN_ADDRESS)"],
            "envFrom": [{"secretRef": {"name": "keys"}}],
            "resources": {"requests": {"cpu": 1, "memory": "1Gi"}},
        }
        variable, keys = {"name": "MOTTO", "value": "a: [b]\n{{ c }}"}, {"name": "keys", "secret": {"secretName": "k"}}
        plugin = SIDECAR["plugin"] | fields | {"listenFlag": "", "env": [variable], "volumes": [keys]}
        plugin["volumeMounts"] = [{"name": "keys", "mountPath": "/keys"}]
        address = "unix:///run/plugin/plugin.sock"
        spec = pod_spec(render({"plugin": plugin, "cloudConfig": {"address": address}}))
        (sidecar,), (main,) = spec["initContainers"], spec["containers"]
        self.assertEqual({name: sidecar[name] for name in fields}, fields)
        self.assertEqual(sidecar["restartPolicy"], "Always")
        self.assertEqual(sidecar["env"], [{"name": "PLUGIN_ADDRESS", "value": address}, variable])
        self.assertEqual(volume_at(spec, sidecar, "/keys"), keys)
        self.assertEqual([mount["mountPath"] for mount in main["volumeMounts"]], ["/config", "/run/plugin"])
        self.assertEqual(volume_at(spec, sidecar, "/run/plugin"), volume_at(spec, main, "/run/plugin"))

    def test_values_that_cannot_work_or_would_expose_a_sidecar_are_refused(self):
        exposed = ":8086", "0.0.0.0:8086", "127.0.0.1.example:8086", "unix:///tmp/plugin.sock"
        for values, message in [
            ({}, "set cloudConfig.address"),
            ({"cloudProvider": "aws"}, "must be externalgrpc or clusterapi"),
            (cluster_api() | SIDECAR, "needs cloudProvider: externalgrpc"),
            *((SIDECAR | {"cloudConfig": {"address": address}}, "must be 127.0.0.1:PORT") for address in exposed),
        ]:
            with self.subTest(values), self.assertRaisesRegex(HelmError, message):
                render(values)

    def test_cluster_api_in_the_pods_own_cluster(self):
        given = flags(cluster_api(autoDiscovery=["clusterName=prod,namespace=default", "team=ml"]))
        discovery = "--node-group-auto-discovery=clusterapi:"
        expected = [f"{discovery}clusterName=prod,namespace=default", f"{discovery}team=ml", "--namespace=scaling"]
        self.assertEqual(given[:4], ["--cloud-provider=clusterapi", *expected])
        self.assertNotRegex(" ".join(given), "cloud-config|kubeconfig")

    def test_cluster_api_with_kubeconfigs(self):
        spec = pod_spec(render(cluster_api(managementKubeconfigSecret="above", workloadKubeconfigSecret="below")))
        (main,) = spec["containers"]
        given = dict(flag.partition("=")[::2] for flag in main["args"])
        for flag, secret in ("--cloud-config", "above"), ("--kubeconfig", "below"):
            folder, key = given[flag].rsplit("/", 1)
            self.assertEqual((volume_at(spec, main, folder)["secret"], key), ({"secretName": secret}, "value"))
        self.assertIn("--clusterapi-cloud-config-authoritative", given)
        self.assertEqual(given["--namespace"], "kube-system")


class InstallTest(LiveTest):
    def install(self, name, values):
        """In a namespace of that name, which admits only pods that meet the strictest standard."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        helm("install", name, CHART, f"--namespace={name}", values=values, cluster=self.cluster)
        self.eventually(lambda: len(self.cluster.items(f"/api/v1/namespaces/{name}/pods")), 2)
        self.addCleanup(self.cluster.delete, f"/api/v1/namespaces/{name}/pods")
        self.addCleanup(helm, "uninstall", name, f"--namespace={name}", cluster=self.cluster)

    def may(self, release, verb, group, resource):
        resource, _, subresource = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        spec = {"user": f"system:serviceaccount:{release}:{release}-plimsoll", "resourceAttributes": attributes}
        review = self.cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return review["status"]["allowed"]

    def test_each_clouds_values_install(self):
        for name, values in CLOUDS.items():
            with self.subTest(name):
                self.install(name, values)

    def test_cluster_api_gets_only_the_rights_that_its_place_needs(self):
        needs = {
            "pods": ("watch", "", "pods"),
            "machines": ("watch", "cluster.x-k8s.io", "machines"),
            "templates": ("list", "infrastructure.cluster.x-k8s.io", "awsmachinetemplates"),
            "mark": ("update", "cluster.x-k8s.io", "machines"),
            "resize": ("update", "cluster.x-k8s.io", "machinesets/scale"),
            "edit": ("update", "cluster.x-k8s.io", "machinesets"),
            "secrets": ("get", "", "secrets"),
        }
        for name, values, granted in [
            ("both", cluster_api(), "pods machines templates mark resize"),
            ("dry", cluster_api() | {"dryRun": True}, "pods machines templates"),
            ("workload", cluster_api(managementKubeconfigSecret="above"), "pods"),
            ("management", cluster_api(workloadKubeconfigSecret="below"), "machines templates mark resize"),
        ]:
            with self.subTest(name):
                self.install(name, values)
                self.assertEqual([need for need in needs if self.may(name, *needs[need])], granted.split())

    def assert_invalid(self, item, message):
        with self.subTest(item["spec"]), self.assertRaisesRegex(ApiError, f"^422 .*{message}"):
            self.cluster.create(item)

    def test_the_crd_checks_limits_on_devices(self):
        def limits(soft, hard, name="gpu.example.com"):
            return quota("gpus", soft={"draDevices": {name: soft}}, hard={"draDevices": {name: hard}})

        self.assert_invalid(limits(-1, 8), "greater than or equal to 0")
        self.assert_invalid(limits("-1", 8), "should match")
        self.assert_invalid(limits(1, "1500m"), "must be a whole number")
        self.assert_invalid(limits("1k", 999), "above its hard limit")
        self.assert_invalid(limits(1, 8, "example.com/gpu"), "name of a DeviceClass")
        valid = limits(8, "8", ".".join(["long"] * 40))
        self.cluster.create(valid)
        status = {part: {"draDevices": {"gpu.example.com": "4"}} for part in ("used", "upcoming")}
        self.cluster.patch(f"{QUOTAS}/gpus/status", status=status)
        self.assertEqual((self.cluster.get(f"{QUOTAS}/gpus")["spec"], self.status("gpus")), (valid["spec"], status))

    def test_the_charts_crds_check_requests_and_buffers(self):
        def request(version="v1", count=1, **more):
            spec = {"provisioningClassName": "a.b", "podSets": [{"podTemplateRef": {"name": "web"}, "count": count}]}
            return manifest(f"autoscaling.x-k8s.io/{version}", "ProvisioningRequest", version, spec=spec | more)

        def buffer(version="v1beta1", **spec):
            return manifest(f"autoscaling.x-k8s.io/{version}", "CapacityBuffer", version, spec=spec)

        self.install("batch", REMOTE | BATCH)
        template = {"podTemplateRef": {"name": "web"}}
        workload = {"scalableRef": {"apiGroup": "apps", "kind": "Deployment", "name": "web"}}
        for item in [
            request(parameters={"noRetry": "true"}),
            request("v1beta1"),
            buffer(**workload, percentage=10, replicas=2),
            buffer("v1alpha1", **template, limits={"cpu": 8, "memory": "1.5Gi"}),
        ]:
            wait_for("the CRD to be served", lambda: self.cluster.get(collection_of(item)))
            self.cluster.request("POST", f"{collection_of(item)}?fieldValidation=Strict", item)
            self.addCleanup(self.cluster.delete, path_of(item))

        self.assert_invalid(request(count=0), "greater than or equal to 1")
        self.assert_invalid(request(podSets=[]), "at least 1 item")
        self.assert_invalid(buffer(**template), "needs replicas or limits")
        self.assert_invalid(buffer(**template, **workload, replicas=1), "not the two together")
        with self.assertRaisesRegex(ApiError, "cannot change"):
            self.cluster.patch(path_of(request()), spec=request(count=2)["spec"])

    def test_kubectl_shows_used_against_limit_by_the_charts_crd(self):
        self.use_crd(None)
        self.install("columns", REMOTE)
        member = node("first")
        member["status"]["capacity"]["memory"] = "16069668Ki"
        soft, hard = {"cpu": 2000, "nodes": 3}, {"memory": "1Ti", "nodes": 4}
        self.cluster.create(member, quota("team", soft={"resources": soft}, hard={"resources": hard}))
        self.start_plugin()
        self.start_autoscaler()

        def table():
            command = ["kubectl", f"--kubeconfig={self.cluster.kubeconfig}", f"--cache-dir={self.cluster.folder}/cache"]
            lines = subprocess.check_output([*command, "get", "cq"], text=True).splitlines()
            return [re.split(r" {2,}", line)[:3] for line in lines]

        heading = ["NAME", "USED/LIMIT", "EXCEEDED"]
        usage = "cpu 4/2000, memory 15.3Gi/1024Gi (hard), nodes 1/3 (hard 4)"
        self.eventually(table, [heading, ["team", usage, "False"]])
        self.cluster.patch(f"{QUOTAS}/team", spec={"limits": {"soft": None, "hard": None, "resources": {"cpu": 2}}})
        self.eventually(table, [heading, ["team", "cpu 4/2", "True"]])
