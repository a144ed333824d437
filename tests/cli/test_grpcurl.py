"""A gRPC client that is not ours sees the sizes that --apply asked for."""

import json
import shutil
import subprocess
import unittest

from harness import DUMP, DUMP_GROUPS, DUMP_SCALE_UP, TIMEOUT_SECONDS, ProgramTest

SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"


def call(address, method, **request):
    command = ["grpcurl", "-plaintext", "-emit-defaults", "-d", json.dumps(request), address, f"{SERVICE}/{method}"]
    return json.loads(subprocess.check_output(command, timeout=TIMEOUT_SECONDS))


def sizes(address):
    names = [group["id"] for group in call(address, "NodeGroups")["nodeGroups"]]
    return {name: call(address, "NodeGroupTargetSize", id=name)["targetSize"] for name in names}


@unittest.skipUnless(shutil.which("grpcurl"), "grpcurl is not on the PATH")
class GrpcurlTest(ProgramTest):
    def test_sizes_rise_by_the_plan_and_no_further(self):
        provider = self.start_provider(*DUMP, *DUMP_GROUPS)
        wanted = {name: size + DUMP_SCALE_UP.get(name, 0) for name, size in sizes(provider.address).items()}
        self.assertEqual(len(wanted), 8)
        for _ in range(2):
            self.plimsoll("plan", *DUMP, provider.flag, "--expander=least-waste", "--apply")
            self.assertEqual(sizes(provider.address), wanted)
