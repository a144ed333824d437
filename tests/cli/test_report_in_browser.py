"""The report, as a real browser lays it out."""

from browser import Browser
from harness import ProgramTest, as_list, deployment, group, quota
from objects import thing

BOXES = """Object.fromEntries([...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility()).map(
    each => [each.querySelector('h3').textContent, each.getBoundingClientRect().toJSON()]))"""
ROWS = """[...document.querySelectorAll(arguments[0])].filter(row => row.checkVisibility()).map(
    row => [...row.cells].map(cell => cell.textContent))"""
# How far up its plot each layer of a chart reaches, the tallest first.
HEIGHTS = """[...[...document.querySelectorAll('figure')].find(each => each.querySelector('h3').textContent ==
    arguments[0]).querySelectorAll('path.layer')].map(path => path.getBBox().height)"""
NAME = "<script>document.title='x'</script>"


class ReportTest(ProgramTest):
    def setUp(self):
        self.browser = Browser(self)
        groups = [group("cheap", pricePerHour=1, maxSize=2), group(NAME, {"a": "b"}, pricePerHour=2)]
        groups[1]["spec"]["nodeSelector"] = {"matchLabels": {"a": "b"}}
        script = thing("plimsoll/v1", "Scenario", "day", spec={"duration": "10h", "bootDelay": "2m"})
        objects = [*groups, script, deployment("web", 6), quota("all", resources={"nodes": 9})]
        self.cluster = self.write("cluster.json", as_list(objects))
        self.page = self.write("report.html", "")

    def open(self, *flags, width=1280):
        self.plimsoll("simulate", f"-f={self.cluster}", f"--report={self.page}", *flags)
        self.browser.open(self.page, width)

    def rows(self, selector="tbody tr"):
        return self.browser.evaluate(ROWS, selector)

    def assert_it_fits(self):
        self.assertTrue(self.browser.evaluate("document.documentElement.scrollWidth <= window.innerWidth"))

    def test_it_shows_cost_by_group_and_quota_and_waits_by_workload(self):
        self.open()
        self.assertEqual(self.browser.evaluate("document.title"), "day · Plimsoll simulation")
        self.assertLessEqual({"Cost by group", "Cost by quota"}, self.browser.evaluate(BOXES, "figure").keys())
        self.assertEqual(self.browser.evaluate(HEIGHTS, "Cost by group"), [140, 112])
        cells = {row[0]: row for row in self.rows()}
        self.assertEqual([round(float(cells[name][-2])) for name in ("cheap", NAME, "all")], [20, 80, 100])
        self.assertEqual(cells["default/web"][1], "6")
        self.assertRegex(cells["default/web"][4], "^2m")
        self.assert_it_fits()

    def test_two_runs_stand_side_by_side_on_one_scale(self):
        cap = self.write("cap.json", as_list([quota("spend", soft={"pricePerHour": "4"})]))
        self.open(f"--compare={cap}")
        self.assertIn(["Pending at the end", "0", "3", "+3"], self.rows())
        boxes = self.browser.evaluate(BOXES, "figure")
        left, right = boxes["Cost by group, as given"], boxes["Cost by group, compared"]
        self.assertEqual(left["top"], right["top"])
        self.assertLess(left["right"], right["left"])
        tallest = [self.browser.evaluate(HEIGHTS, f"Cost by group, {run}")[0] for run in ("as given", "compared")]
        self.assertEqual(tallest, [140, 56])

        self.assertEqual(self.rows(".decisions tbody tr"), [])
        self.browser.click("//summary[starts-with(., 'The compared run')]")
        self.assertIn("spend: pricePerHour", self.browser.evaluate(BOXES, "figure"))
        self.assertIn("ScaledUpGroup", [row[1] for row in self.rows(".decisions tbody tr")])
        self.browser.click("//details[@open]//label")
        self.assertEqual({row[1] for row in self.rows(".decisions tbody tr")}, {"NotTriggerScaleUp"})

        self.browser.open(self.page, width=400)
        boxes = self.browser.evaluate(BOXES, "figure")
        self.assertLess(boxes["Cost by group, as given"]["bottom"], boxes["Cost by group, compared"]["top"])
        self.assert_it_fits()
