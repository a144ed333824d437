"""What a plan counts on expendable pods to give up."""

from harness import ProgramTest, group, growth, node

HOST = "kubernetes.io/hostname"
CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


def pod(name, cpu=0, port=None, **spec):
    container = {"name": "main", "resources": {"requests": {"cpu": cpu}}}
    container["ports"] = [{"containerPort": port, "hostPort": port}] if port else []
    metadata = {"name": name, "labels": {"app": name}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]} | spec}


def victim(**fields):
    return pod("victim", nodeName="n1", priority=-100, **fields)


class PreemptionTest(ProgramTest):
    def outcome(self, *objects):
        plan = self.plan([group("general"), node("n1", {HOST: "n1"}), *objects])
        return growth(plan), [place.get("node", "new") for place in plan["placements"]]

    def test_a_host_port_is_free_only_to_a_pod_that_may_preempt(self):
        self.assertEqual(self.outcome(victim(port=80), pod("web", port=80)), ({}, ["n1"]))
        patient = pod("web", port=80, preemptionPolicy="Never")
        self.assertEqual(self.outcome(victim(port=80), patient), ({"general": 1}, ["new"]))

    def test_a_pod_cannot_preempt_the_pod_that_it_must_be_near(self):
        term = {"labelSelector": {"matchLabels": {"app": "victim"}}, "topologyKey": HOST}
        near = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        self.assertEqual(self.outcome(victim(cpu=3), pod("web", cpu=1, affinity=near)), ({}, ["n1"]))
        self.assertEqual(self.outcome(victim(cpu=3), pod("web", cpu=2, affinity=near)), ({}, []))

    def test_no_node_is_bought_for_a_single_pod_claim_that_is_held_elsewhere(self):
        spec = {"accessModes": ["ReadWriteOncePod"], "volumeName": "disk"}
        metadata = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
        claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}
        disk = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": {}}
        others = [claim, disk, pod("busy", cpu=3, nodeName="n1"), pod("web", cpu=2, **CLAIM)]
        self.assertEqual(self.outcome(*others), ({"general": 1}, ["new"]))
        self.assertEqual(self.outcome(victim(**CLAIM), *others), ({}, []))

    def test_expendable_pods_elsewhere_count_for_spread(self):
        selector = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
        spread = {"labelSelector": selector, "topologyKey": HOST, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        full = [node("n2", {HOST: "n2"}), victim(), pod("busy", cpu=4, nodeName="n1")]
        others = [pod(name, nodeName="n2") for name in ("first", "second")]
        web = pod("web", cpu=1, topologySpreadConstraints=[spread])
        self.assertEqual(self.outcome(*full, *others, web), ({}, ["n2"]))
