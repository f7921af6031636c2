"""No green result is unearned, and no correct project fails."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import draft_of, save

import xllambda
from xllambda import InputError, XllambdaError

ONE = "/** @example F() => 1 */ F = LAMBDA(1);"


def cases(path):
    return {case.get("name"): [*case] for case in ElementTree.parse(path).iter("testcase")}


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("import sys\nsys.exit(0)", r"reference\.py:3: .*SystemExit"),
        ("def checks():\n    raise SystemExit", r"reference\.py:3: .*SystemExit"),
        ("def check(): ...", r"must define checks\(\)"),
        ("def checks(): yield 'F()', 1", "not a Check"),
        ("def checks(): yield Check('a', 'F()', 2, tolerance=float('inf'))", "under 1"),
        ("def checks(): yield Check('a', 1, 1)", "must be text"),
    ],
)
def test_a_reference_cannot_skip_the_checks(project_of, reference, cause):
    with pytest.raises(InputError, match=cause):
        xllambda.verify(project_of(ONE, reference))


@pytest.mark.parametrize(
    ("command", "reference"),
    [
        ("verify", "import os\nos._exit(0)"),
        ("build", "from os import _exit\ndef checks(): _exit(0)"),
    ],
)
def test_a_reference_cannot_end_the_process_as_a_success(project_of, command, reference):
    """In a process of its own, or a fault here would end the tests as a success too."""
    arguments = [sys.executable, "-m", "xllambda", command, project_of(ONE, reference)]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "reference.py:3: the reference failed: SystemExit: os._exit(0)" in done.stderr


def test_a_reference_may_use_other_processes(project_of):
    reference = """
        from multiprocessing import Process

        def checks():
            worker = Process(target=int)
            worker.start()
            worker.join()
            yield Check("status", "0", worker.exitcode)
    """
    usual = os._exit
    assert xllambda.build(project_of(ONE, reference)).ok
    assert os._exit is usual


def test_with_no_check_build_writes_and_verify_fails(cli, project_of):
    folder = project_of("F = LAMBDA(1);")
    assert cli("build", folder)[0] == 0
    status, output, _ = cli("verify", folder, "--junit", "junit.xml")
    assert (status, "Nothing is tested" in output, "Out of date" in output) == (1, True, False)
    assert cases("junit.xml")["there are checks"]


def test_a_check_that_cannot_be_evaluated_hides_no_other(cli, project_of):
    module = """/** @example F(1) => 1
                    @example F(2) => 2
                    @example F(3) => 4 */
                F = LAMBDA(x, IF(x = 2, WEBSERVICE("a"), x));"""
    status, output, _ = cli("verify", project_of(module), "--junit", "junit.xml")
    assert (status, "1 of 3 checks pass" in output) == (1, True)
    found = cases("junit.xml")
    assert [len(found[f"F example {number}"]) for number in (1, 2, 3)] == [0, 1, 1]
    assert "WEBSERVICE" in found["F example 2"][0].text


def test_an_error_replaces_a_green_junit_report(cli, project_of):
    cli("build", project_of(ONE))
    assert cli("verify", project_of(ONE), "--junit", "junit.xml")[0] == 0
    assert cli("verify", project_of("F = (1;"), "--junit", "junit.xml")[0] == 2
    [[error]] = cases("junit.xml").values()
    assert (error.tag, "a.lambda:1:" in error.text) == ("error", True)


def test_a_slow_expected_value_stops(project_of):
    slow = "SUM(MAP(SEQUENCE(9999), LAMBDA(n, SUM(SIN(SEQUENCE(999999) * n)))))"
    with pytest.raises(XllambdaError, match=r"a\.lambda:1:5: .*time limit"):
        xllambda.build(project_of(f"/** @example F => {slow} */ F = 1;"), timeout=0.2)


def test_a_failing_array_names_the_element(project_of):
    report = xllambda.build(project_of("/** @example F => {1,2;0,0} */ F = {1,2;3,4};"))
    assert "row 2, column 1: expected 0, got 3 (2 values differ)" in str(report)


def test_a_passing_verify_of_many_names_is_short(cli, project_of):
    folder = project_of(ONE + "".join(f"G.{n} = LAMBDA(LET(a, 1, 2));" for n in range(40)))
    xllambda.build(folder)
    status, output, notices = cli("verify", folder)
    assert (status, output.count("\n") + notices.count("\n")) < (0, 16)
    assert "35 more not reached" in output
    assert cli("verify", folder, "--verbose")[1].count("Not reached") == 40


OWN_SHEET = """
    def sheets(draft):
        page = draft.page("Model")
        page.formula(1, 1, "SEQUENCE(3)")
        page.formula(1, 3, "SUM(A1#)")
        page.formula(1, 4, "Total * 2")
        draft.define("Total", "Model!$C$1")

    def checks():
        yield Check("spill", "SUM(Model!A1#)", 6)
        yield Check("name", "Total + Model!D1", 18)
"""


@pytest.mark.parametrize(
    ("module", "reference"),
    [
        ("/** @example F(1) > 0 => TRUE */ F = LAMBDA(x, ROW());", ""),
        ("F = LAMBDA(x, LEN(x));", "def checks(): yield Check('a', 'F(\"a\\nb\\r\\nc\")', 6)"),
        (
            "F = LAMBDA(x, x);",
            "def checks(): yield Check('a', 'F(x)', 'a\\r\\n', {'x': 'a\\r\\n'})",
        ),
        ("/** @example CRLF() => CHAR(13) & CHAR(10) */ CRLF = LAMBDA(CHAR(13) & CHAR(10));", ""),
        ("/** @example F() < 1 => TRUE */ F = LAMBDA(RAND());", ""),
        ("F = 1;", OWN_SHEET),
    ],
)
def test_a_correct_project_builds_and_verifies(project_of, module, reference):
    folder = project_of(module, reference)
    assert xllambda.build(folder).written
    report = xllambda.verify(folder)
    assert report.ok, str(report)


def with_fixture(project_of, module):
    folder = project_of("", settings='workbook = "model.xlsx"')
    cells = {"B1": 0.25, "B2": "=B1 * 2", "Checks!A1": '=WEBSERVICE("a")'}
    draft = draft_of(cells, "VatRate = S!$B$1;")
    draft.pages[0].table("Stock", 4, ["Item", "Price"], [["a", 2.0], ["b", 3.0]])
    save(folder, draft, "model.xlsx")
    return project_of(module, settings='workbook = "model.xlsx"')


def test_lambdas_that_read_a_fixture_build_and_are_tested(project_of):
    module = """/** @example GROSS() => 6.25
                    @example GROSS() * B2 => 3.125 */
                GROSS = LAMBDA(SUM(Stock[Price]) * (1 + VatRate));"""
    folder = with_fixture(project_of, module)
    fixture = (folder / "model.xlsx").read_bytes()
    assert xllambda.build(folder).written
    for engine in ("formulas", "formulon"):
        report = xllambda.verify(folder, engine=engine)
        assert (report.ok, len(report.outcomes)) == (True, 2)
    assert (folder / "model.xlsx").read_bytes() == fixture
    reference = (folder / "generated/lambdas-reference.md").read_text(encoding="utf-8")
    assert "`=GROSS() * B2`" in reference


def test_a_check_that_needs_a_cell_without_a_value_fails(project_of):
    folder = with_fixture(project_of, "/** @example F => 1 */ F = Checks!$A$1;")
    [outcome] = xllambda.build(folder).failures
    assert "Checks!A1: WEBSERVICE" in outcome.failure


def test_a_further_workbook_is_calculated_and_written(project_of):
    reference = """
        from xllambda.xlsx.writer import Draft

        def checks():
            return []

        def workbooks(definitions):
            draft = Draft(definitions)
            draft.page("Demo").formula(1, 1, "F() + 1")
            yield "demo", draft
    """
    folder = project_of(ONE, reference)
    assert xllambda.build(folder).ok
    assert xllambda.recalc(folder / "generated/demo.xlsx")["Demo"]["A1"] == 2
    assert xllambda.verify(folder).ok


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ('draft.page("checks")', "the sheet CHECKS twice"),
        ('draft.define("F", "1")', "the name F twice"),
        ('draft.define("KNN1", "1")', "reads as a cell"),
        ('draft.page("X").formula(1, 1, "Gone(1)")', "X!A1: unknown name Gone"),
        ('draft.page("X").formula(1, 1, "COUNTIF({1,2}, 1)")', "COUNTIF needs cells"),
    ],
)
def test_a_hook_cannot_add_what_excel_refuses(project_of, statement, cause):
    reference = f"def checks(): return []\ndef sheets(draft): {statement}"
    with pytest.raises(InputError, match=cause):
        xllambda.build(project_of(ONE, reference))


def test_a_reference_that_changes_directory_moves_no_file(cli, project_of):
    folder = project_of(ONE, "import os\nos.chdir('p')\ndef checks(): return []")
    assert cli("build", "p")[0] == 0
    assert (folder / "generated" / "lambdas.xlsx").exists()


def test_a_fixtures_cell_covers_only_what_a_check_reads(project_of):
    module = "/** @example A1 => 1 */ F = LAMBDA(1); G = LAMBDA(2);"
    folder = project_of(module, settings='workbook = "book.xlsx"')
    save(folder, draft_of({"A1": "=F()", "A2": "=G()"}, module))
    report = xllambda.build(folder)
    assert (report.ok, [problem.definition for problem in report.unreached]) == (True, ["G"])


def test_the_example_of_a_sheets_name_sees_that_sheets_names(project_of):
    folder = project_of("// @sheet Data\n/** @example F(Two) => 4 */ F = LAMBDA(x, 2 * x);")
    (folder / "templates" / "b.lambda").write_text("// @sheet Data\nTwo = 2;", encoding="utf-8")
    report = xllambda.build(folder)
    assert (report.ok, len(report.outcomes)) == (True, 1)
