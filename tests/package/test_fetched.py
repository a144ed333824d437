"""Plimsoll inside another project's build, through FetchContent."""

import shutil

from harness import ROOT
from projects import EXAMPLES, FOR_PROGRAMS, ONLY_ABSEIL, TRACKER_OUTPUT, ProjectTest, hidden, run


class FetchedTest(ProjectTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # A repository of its own, so that what is not committed yet is tested too.
        repository = cls.folder / "plimsoll"
        shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "build", "data"))
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgSign=false"]
        run(*git, "init", "--initial-branch=main")
        run(*git, "add", ".")
        run(*git, "commit", "--message=Test")
        cls.fetch = f'set(PLIMSOLL_URL "{repository.as_uri()}")' + """
            include(FetchContent)
            FetchContent_Declare(plimsoll GIT_REPOSITORY "${PLIMSOLL_URL}" GIT_TAG main)
            FetchContent_MakeAvailable(plimsoll)
            """

    def test_the_tracker_needs_only_abseil_and_links_into_a_shared_library(self):
        project = self.project(f"""{self.fetch}
            add_executable(tracker "{EXAMPLES}/tracker/main.cc")
            add_library(shared SHARED "{EXAMPLES}/tracker/main.cc")
            target_link_libraries(tracker PRIVATE plimsoll::quota)
            target_link_libraries(shared PRIVATE plimsoll::quota)""")
        build = self.build(project, *ONLY_ABSEIL)
        self.assertEqual(run(build / "tracker"), TRACKER_OUTPUT)

    def test_all_components_are_there_and_none_is_built_tested_or_installed_unasked(self):
        project = self.project(f"""enable_testing()
            {self.fetch}
            if(TARGET plimsoll::quota AND TARGET plimsoll::cloudprovider AND TARGET plimsoll::autoscaler)
              message("all there, build type '${{CMAKE_BUILD_TYPE}}'")
            endif()""")
        build, said = self.configure(project, *hidden(*FOR_PROGRAMS))
        self.assertIn("all there, build type ''", said)
        self.assertIn("no work to do", run("cmake", "--build", build))
        self.assertIn("Total Tests: 0", run("ctest", "--test-dir", build, "--show-only"))
        run("cmake", "--install", build, "--prefix", build / "prefix")
        self.assertFalse((build / "prefix").exists())

    def test_the_loop_comes_without_the_programs_or_the_simulator(self):
        project = self.project(f"""{self.fetch}
            add_executable(autoscaler "{EXAMPLES}/autoscaler/main.cc" "{EXAMPLES}/rack/rack.cc")
            target_link_libraries(autoscaler PRIVATE plimsoll::loop)""")
        build, _ = self.configure(project, *hidden("Catch2", "benchmark"))
        # Compiling it all again would take many minutes.
        commands = run("ninja", "-C", build, "-t", "commands", "autoscaler")
        self.assertIn("libplimsoll_live.a", commands.splitlines()[-1])
        self.assertNotRegex(commands, "simulat(ion|ed)/|cmd/(plimsoll|provider)/")
        run("ninja", "-C", build, f"{EXAMPLES}/autoscaler/main.cc^")

    def test_a_component_that_is_asked_for_names_what_it_lacks(self):
        project = self.project(f"set(PLIMSOLL_COMPONENTS autoscaler)\n{self.fetch}")
        _, said = self.configure(project, *hidden("hwy"), fails=True)
        self.assertIn("plimsoll::autoscaler needs hwy.", said)
