"""The manual is true: its commands run, its examples load, and its links lead somewhere."""

import re

from harness import EXAMPLE, ROOT, ProgramTest
from manual import PAGES, PROGRAMS, Reader, blocks, quotes


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class DocsTest(ProgramTest):
    def test_commands_run_and_print_what_is_shown(self):
        Reader(self).follow("")

    def test_no_block_escapes_by_a_misspelt_word(self):
        for block in blocks():
            self.assertIn(block.language, ("sh", "console", "cpp", "cmake", "yaml", "json", "text"), block.place)
            self.assertIn(block.needs, [*PROGRAMS, "not-run"], block.place)

    def test_manifests_load(self):
        manifests = [block for block in blocks("yaml") if "apiVersion:" in block.text]
        self.assertTrue(manifests)
        for block in manifests:
            with self.subTest(block.place):
                self.assertNotIn("skip", self.plimsoll("quota", *EXAMPLE, "-f", "-", stdin=block.text).stderr)

    def test_code_is_quoted_from_what_is_built(self):
        files = [*ROOT.glob("examples/cpp/*/*"), ROOT / "tests/package/test_fetched.py"]
        texts = [file.read_text(encoding="utf-8") for file in files if file.is_file()]
        for block in blocks("cpp", "cmake"):
            self.assertTrue(any(quotes(block.text, text) for text in texts), block.place)

    def test_links_lead_somewhere(self):
        for page in [*PAGES, *ROOT.glob("proposals/*.md")]:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)", page.read_text(encoding="utf-8")):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_the_readme_lists_every_page(self):
        readme = PAGES[0].read_text(encoding="utf-8")
        self.assertEqual([page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme], [])

    def test_every_command_of_a_how_to_is_run(self):
        pages = [page.name for page in PAGES if page.parent.name == "how-to"]
        self.assertTrue(pages)
        for page in pages:
            marks = [block.needs for block in blocks("sh", "console") if block.place.startswith(f"{page}:")]
            self.assertTrue(marks, page)
            self.assertNotIn("not-run", marks, page)

    def test_the_paths_that_are_named_exist(self):
        """In full, or by their end where the sentence gives the folder."""
        tops = [top for top in ROOT.iterdir() if top.is_dir() and top.name not in (".git", "build")]
        known = [f"/{path.relative_to(ROOT)}" for top in tops for path in (top, *top.rglob("*"))]
        for page in [*PAGES, *ROOT.glob("proposals/*.md")]:
            pattern = r"`([\w/]+\.(?:cc|h|py))`"
            if page.name == "architecture.md":
                pattern = r"`([\w/]+(?:\.cc|\.h|\.py|/))`"
            for name in re.findall(pattern, page.read_text(encoding="utf-8")):
                self.assertTrue(any(path.endswith(f"/{name.rstrip('/')}") for path in known), f"{page.name}: {name}")

    def test_a_pod_disruption_budget_is_named_in_full(self):
        for page in PAGES:
            prose = re.sub(r"`[^`]*`|[Pp]olicy[ -]budgets?", "", page.read_text(encoding="utf-8"))
            self.assertEqual(re.findall(r".*\b[Bb]udgets?\b.*", prose), [], page.name)
