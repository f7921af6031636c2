"""`classify` and `regress`, and the workbooks that they write."""

import csv
import json
import random
from dataclasses import replace
from statistics import fmean
from unittest.mock import Mock

import openpyxl
import pytest
from knn_support import (
    IRIS,
    IRIS_ROWS,
    MIXED_HEADER,
    close,
    differences_on_formulon,
    mixed_rows,
    names_run_after,
)
from support import schema_errors

from xllambda import EvaluationError, InputError, Workbook, classify, lint, regress
from xllambda.knn import results
from xllambda.knn.reference import neighbours, tables, workflow
from xllambda.knn.search import held_rows

ROWS, NEW = mixed_rows(60), [row[:-1] for row in mixed_rows(3, seed=2)]


def saved(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.fixture(scope="module")
def classified(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classified")
    data = [["id", *MIXED_HEADER], *([number, *row] for number, row in enumerate(ROWS))]
    new = [["id", *MIXED_HEADER[:-1]], *([f"00{number}", *row] for number, row in enumerate(NEW))]
    new += [["far", 900, 30, "own", True], ["odd", 50, 30, "boat", True], ["bare"] + [""] * 4]
    return classify(
        saved(folder / "data.csv", data),
        label="repaid",
        importance="trend",
        predict=saved(folder / "new.csv", new),
        output=folder / "out.xlsx",
    )


@pytest.fixture(scope="module")
def regressed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regressed")
    data = saved(folder / "data.csv", [MIXED_HEADER, *mixed_rows(60, is_numeric=True)])
    new = saved(folder / "new.csv", [MIXED_HEADER[:-1], *NEW])
    return regress(data, label="repaid", predict=new, output=folder / "out.xlsx")


def by_formulas(function, x, trn, result):
    """What the public functions give for a result's settings."""
    options = result.scale, result.importance
    points, known = (tables.prepare(rows, trn, *options) for rows in (x, trn))
    return function(points, known, result.k, "none", result.metric, result.weights)


def test_a_mixed_table(classified):
    assert classified.features == MIXED_HEADER[:-1]
    assert [column["name"] for column in classified.left_out_columns] == ["id"]
    assert classified.gaps == sum(row[1] is None for row in ROWS) > 0
    assert classified.correct > classified.baseline_correct
    assert classified.warnings == []
    rare = [p.predicted == "no" for p in classified.predictions if p.actual == "no"]
    assert (classified.rare_class, classified.recall) == ("no", sum(rare) / len(rare))
    assert "of the rarer class, no" in str(classified)


def test_the_classes_are_named_once(classified, monkeypatch):
    expected = str(classified), classified.as_dict()
    monkeypatch.setattr(results, "class_names", naming := Mock(wraps=results.class_names))
    copy = replace(classified)
    assert (str(copy), copy.as_dict()) == expected
    assert naming.call_count == 1


def test_new_rows_are_answered_by_all_labelled_rows(classified):
    *plain, far, odd, bare = classified.new_predictions
    classes, *shares = by_formulas(neighbours.votes, NEW, ROWS, classified)
    assert close(shares, [[new.shares[name] for name in classes] for new in plain])
    assert [new.ids["id"] for new in plain] == ["000", "001", "002"]
    assert far.warning == "far outside the training range: income"
    assert odd.warning == "not like any labelled row: home"
    assert (bare.predicted, bare.warning, bare.row) == (None, "has no features", 7)


def test_regress(regressed):
    rows = mixed_rows(60, is_numeric=True)
    assert regressed.adjustment > 0
    book = Workbook(regressed.output)
    voters = book["Neighbours"]
    weights = [1 / row[1] if regressed.weights == "distance" else 1 for row in voters]
    assert close(fmean([row[2] for row in voters], weights), regressed.new_predictions[0].predicted)
    assert [row[2] for row in voters] != [row[-1] for row in voters]
    book["Emphasis"], book["Adjustment"] = [[1]] * 5, 0
    assert close(by_formulas(neighbours.regress, NEW, rows, regressed), book["'New rows'!B5:B7"])
    assert [p.actual for p in regressed.predictions] == [row[-1] for row in rows[4::5]]
    squares = [(p.predicted - p.actual) ** 2 for p in regressed.predictions]
    assert regressed.rmse == pytest.approx((sum(squares) / 12) ** 0.5)
    assert regressed.rmse < regressed.baseline_rmse * 0.6
    assert "correct" not in regressed.as_dict()


@pytest.mark.parametrize("fixture", ["classified", "regressed"])
def test_the_workbook_is_valid_and_the_same_on_formulon(request, fixture, tmp_path):
    result = request.getfixturevalue(fixture)
    path = tmp_path / result.output
    assert schema_errors(path) == []
    assert lint([path]).errors == []
    assert differences_on_formulon(path) == []
    assert Workbook(path)["BestK"] == result.k


def test_any_number_of_new_rows_can_be_typed_and_nothing_is_tuned_again(classified):
    book = Workbook(classified.output)
    book["'New rows'!G500:J500"] = NEW[1]
    assert book["'New rows'!A500:B500"] == [[496, classified.new_predictions[1].predicted]]
    calls = names_run_after(classified.output, "New rows", 5, 7, 44.0)
    assert (calls["Outcome"], "KNN._LEAVE_OUT" in calls) == (5, False)


def test_the_cutoff_and_the_settings_are_live(classified):
    book = Workbook(classified.output)
    book["Cutoff"] = 0
    assert (book["Recall"], book["'New rows'!B5:B7"]) == (1, [["no"]] * 3)
    assert book["Verdict"] == "the model is no better than the baseline"
    book["Cutoff"], book["K"], book["Importance"], book["Metric"] = 0.5, 3, "columns", "chebyshev"
    changed = replace(classified, k=3, importance="columns", metric="chebyshev")
    assert book["'New rows'!B5:B7"] == by_formulas(neighbours.knn, NEW, ROWS, changed)
    book["K"] = 2.5
    assert book["Trouble"].startswith("k must be a whole number")


def test_a_slip_on_the_data_sheet_is_named_by_its_row_and_column(classified):
    book = Workbook(classified.output)
    book["Data!B5"] = None
    assert book["Gaps"].endswith("the first is in row 5 of Data, under income")
    book["Data!C9"] = "old"
    assert book["Trouble"] == "a word stands among numbers in row 9 of Data, under age"


def test_k_keeps_the_plain_defaults(cli, tmp_path):
    (tmp_path / "iris.csv").write_text(IRIS, encoding="utf-8")
    status, output, report = cli("classify", "iris.csv", "--k", 5, "--json")
    found = json.loads(output)
    train, test = (workflow.split(IRIS_ROWS, 5, part) for part in ("train", "test"))
    expected = neighbours.explain([row[:-1] for row in test], train, 5, "minmax")
    assert [[p["predicted"], p["votes"]] for p in found["predictions"]] == [e[:2] for e in expected]
    assert (status, found["correct"], found["total"], found["tuning_rows"]) == (0, 28, 30, 0)
    assert "Encoding:  ascii" in report
    assert classify("iris.csv", k=5, scale="none").correct == 29

    before = (tmp_path / "iris-knn.xlsx").read_bytes()
    assert "--force" in cli("regress", "iris.csv")[2]
    assert "also the input" in cli("classify", "iris-knn.xlsx", "-o", "iris-knn.xlsx", "--force")[2]
    assert (tmp_path / "iris-knn.xlsx").read_bytes() == before


def test_every_class_is_held_out_whatever_the_period_of_the_rows(tmp_path):
    rows = [[n % 5 * 10 + n / 100, "ABCDE"[n % 5]] for n in range(50)] + [[99, "F"]]
    result = classify(saved(tmp_path / "data.csv", [["x", "grade"], *rows]), k=1)
    assert (result.correct, result.total) == (10, 10)
    assert result.warnings == ["too few rows to hold one out, so the test lacks: F"]


def test_the_settings_come_from_the_training_rows_alone(classified, tmp_path):
    held = {prediction.row - 2 for prediction in classified.predictions}
    rows = [[0, 0, "own", True, row[-1]] if at in held else row for at, row in enumerate(ROWS)]
    stages = []
    result = classify(
        saved(tmp_path / "data.csv", [MIXED_HEADER, *rows]),
        label=5,
        importance="trend",
        progress=lambda *told: stages.append(told),
    )
    for name in ("k", "scale", "importance", "metric", "weights"):
        assert getattr(result, name) == getattr(classified, name)
    assert result.warnings == ["the model is no better than the baseline"]
    assert len({done for stage, done in stages if stage == "Choosing the settings"}) == 4


def test_columns_that_matter_only_together_are_emphasised(tmp_path):
    chance = random.Random(1)
    points = [[chance.uniform(-1, 1) for _ in range(6)] for _ in range(300)]
    rows = [[*point, "same" if point[0] * point[1] > 0 else "mixed"] for point in points]
    result = classify(saved(tmp_path / "data.csv", [[*"abcdef", "signs"], *rows]))
    assert min(result.emphasis[:2]) > max(result.emphasis[2:6])
    assert result.correct >= 0.85 * result.total


def test_large_data_is_tuned_on_an_even_sample():
    held = held_rows(10_000)
    assert len(set(held)) == 500
    assert all(95 <= sum(at % 5 == rest for at in held) <= 105 for rest in range(5))


def test_users_text_stays_text(tmp_path):
    rows = [
        ["=A1[#'", "SET", "y"],
        *([n % 7, "=1+1" if n % 2 else "*", ["#DIV/0!", "+1 "][n % 2]] for n in range(20)),
    ]
    result = classify(
        saved(tmp_path / "data.csv", rows), label="y", k=1, output=tmp_path / "out.xlsx"
    )
    data = openpyxl.load_workbook(result.output)["Data"]
    assert [(data[at].value, data[at].data_type) for at in ("B4", "C4", "C6", "D5")] == [
        (text, "s") for text in ("=A1[#'", "SET (2)", "=1+1", "#DIV/0!")
    ]
    assert result.correct == result.total


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 121}, "only 120 training rows"),
        ({"k": 0}, "whole number from 1"),
        ({"scale": "log"}, "scale must be one of"),
        ({"test_every": 51}, "too few to hold out one in 51 of a class"),
    ],
)
def test_bad_options(tmp_path, options, message):
    (tmp_path / "iris.csv").write_text(IRIS, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        classify(tmp_path / "iris.csv", **options)


def test_a_disagreement_with_the_reference_stops_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours.Model, "mean", lambda *_: 0.0)
    data = saved(tmp_path / "data.csv", [["x", "y"], *([n * n, n + 1] for n in range(10))])
    with pytest.raises(EvaluationError, match="a prediction: the formulas give"):
        regress(data, label="y", output=tmp_path / "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()


@pytest.mark.parametrize("seed", range(3))
def test_rounding_in_large_amounts_is_no_disagreement(tmp_path, seed):
    chance = random.Random(seed)
    rows = [[x, 1e12 + x] for x in (round(chance.uniform(0, 3), 3) for _ in range(40))]
    result = regress(saved(tmp_path / "data.csv", [["x", "y"], *rows]), label="y")
    assert result.rmse < result.baseline_rmse / 2


def test_a_chart_with_nothing_to_draw_leaves_no_error(tmp_path):
    rows = [["x", "y", "kind"], *([n / 2, n % 3, "usual"] for n in range(12)), [9, None, "rare"]]
    result = classify(saved(tmp_path / "data.csv", rows), output=tmp_path / "out.xlsx")
    workings = openpyxl.load_workbook(result.output, data_only=True)["Workings"]
    assert [c.coordinate for row in workings.iter_rows() for c in row if c.data_type == "e"] == []


def test_classes_that_read_alike_keep_their_own_names(tmp_path):
    labels = [True, "TRUE", '"TRUE"', 1, "1"]
    book = openpyxl.Workbook()
    for row in [["x", "y"], *([n % 5 + n / 999, labels[n % 5]] for n in range(25))]:
        book.active.append(row)
    book.save(data := tmp_path / "data.xlsx")
    new = saved(tmp_path / "new.csv", [["id", "x"], ["a", 1]])
    result = classify(data, label="y", k=1, predict=new)
    shares = {"TRUE": 0, '"TRUE"': 1, '"TRUE" (2)': 0, "1": 0, '"1"': 0}
    assert result.new_predictions[0].shares == shares
    assert 'New row 2: "TRUE" (1 of 1 votes' in str(result)


def test_a_long_name_is_cut_to_fit_a_table_as_excel_counts(tmp_path):
    data = saved(tmp_path / "data.csv", [["a" + "😀" * 200, *MIXED_HEADER[1:]], *ROWS])
    classify(data, label="repaid", k=3, output=tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["Data"]["B4"].value == f"a{'😀' * 119} "
