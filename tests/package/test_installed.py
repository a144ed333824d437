"""What `cmake --install` gives to a project that calls find_package."""

import re

from harness import growth
from projects import BUILD, EXAMPLES, FOR_CLOUDPROVIDER, FOR_PROGRAMS, ONLY_ABSEIL, TRACKER_OUTPUT
from projects import ProjectTest, hidden, run


class InstalledTest(ProjectTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # Moved afterwards, since nothing in it may depend on where it was put.
        run("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "prefix")
        cls.find = f"-DCMAKE_PREFIX_PATH={cls.prefix}"

    def test_the_tracker_needs_only_abseil(self):
        build = self.build(EXAMPLES / "tracker", self.find, *ONLY_ABSEIL)
        self.assertEqual(run(build / "tracker"), TRACKER_OUTPUT)

    def test_the_planner_takes_an_expander_and_needs_no_grpc(self):
        build = self.build(EXAMPLES / "expander", self.find, *hidden(*FOR_PROGRAMS, *FOR_CLOUDPROVIDER))
        self.assertEqual(run(build / "expander"), "least cost: south +5\nleast carbon: north +3 south +2\n")

    def test_the_plugin_serves_the_program(self):
        build = self.build(EXAMPLES / "plugin", self.find, *hidden(*FOR_PROGRAMS, "hwy"))
        plugin = self.start_server("env", f"RACK={build}/rack", str(build / "plugin"), "127.0.0.1:0")
        pods = ["-f", str(EXAMPLES.parent / "live/shop.yaml")]
        self.assertEqual(growth(self.document("plan", *pods, plugin.flag, "--apply")), {"rack": 1})
        self.assertEqual(growth(self.document("plan", *pods, plugin.flag)), {})
        plugin.process.terminate()
        self.assertEqual(plugin.process.wait(), 0)

    def test_the_loop_makes_an_autoscaler_with_our_flags(self):
        build = self.build(EXAMPLES / "autoscaler", self.find, *hidden("Catch2", "benchmark"))
        self.assertIn("--leader-elect", run(build / "autoscaler", "--help"))
        self.assertIn("Usage: autoscaler [FLAGS]", run(build / "autoscaler", "--help"))
        self.assertIn("--scan-interval", run(build / "autoscaler", "--scan-interval=soon", fails=True))
        # It has a provider, so it asks for no --cloud-config and goes on to the cluster.
        self.assertIn("absent.yaml", run(build / "autoscaler", f"--kubeconfig={build}/absent.yaml", fails=True))

    def test_a_component_names_what_it_lacks(self):
        _, said = self.configure(EXAMPLES / "plugin", self.find, *hidden("gRPC", "simdjson"), fails=True)
        self.assertIn("plimsoll::cloudprovider needs gRPC, simdjson.", said)

    def test_an_unknown_component_is_refused(self):
        project = self.project("find_package(plimsoll REQUIRED COMPONENTS quotas)")
        _, said = self.configure(project, self.find, fails=True)
        self.assertIn("no component quotas, only quota, cloudprovider, autoscaler, loop.", said)

    def test_components_that_are_not_required_come_where_they_can(self):
        for components in "", "COMPONENTS quota OPTIONAL_COMPONENTS cloudprovider autoscaler loop":
            project = self.project(f"""
                find_package(plimsoll 0.1 REQUIRED {components})
                find_package(plimsoll REQUIRED {components})
                foreach(name quota cloudprovider autoscaler loop)
                  if(TARGET plimsoll::${{name}} AND plimsoll_${{name}}_FOUND)
                    message("has ${{name}}")
                  endif()
                endforeach()""")
            _, said = self.configure(project, self.find, *hidden("hwy"))
            self.assertEqual(re.findall(r"\bhas (\w+)", said), ["quota", "cloudprovider"])

    def test_each_header_stands_alone_with_abseil(self):
        include = self.prefix / "include"
        headers = sorted(include.rglob("*.h"))
        self.assertIn(include / "plimsoll/quota/tracker.h", headers)
        for header in headers:
            for name in re.findall(r'#include ["<](\S+\.h\w*)[">]', header.read_text()):
                self.assertTrue(name.startswith("absl/") or (include / name).is_file(), f"{header} includes {name}")
        listed = " ".join(f'"{header}"' for header in headers)
        self.build(self.project(f"""
            find_package(plimsoll REQUIRED COMPONENTS quota)
            add_library(headers OBJECT {listed})
            set_source_files_properties({listed} PROPERTIES LANGUAGE CXX)
            target_link_libraries(headers PRIVATE plimsoll::quota)"""), self.find)
