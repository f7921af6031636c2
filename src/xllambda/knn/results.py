"""What `classify` and `regress` found, as text and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from xllambda.engine.values.coercion import to_text
from xllambda.errors import counted
from xllambda.knn.dataset import distinct_names
from xllambda.knn.reference.cells import ClassKey, class_of

_LISTED = 10
Lines = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Prediction:
    row: int  # the line of the source file, or the row of its sheet
    predicted: Any  # None for a new row that has no answer
    actual: Any  # None for a new row
    votes: int  # for the predicted class; for an amount, all of them
    voters: int
    warning: str = ""


@dataclass(frozen=True)
class NewPrediction(Prediction):
    ids: dict[str, Any] = field(default_factory=dict)  # its cells that are not features
    shares: dict[str, float] = field(default_factory=dict)  # of the vote, by class


@dataclass(kw_only=True)
class Findings:
    """What the two commands have in common."""

    label: str
    features: list[str]
    importances: list[float]  # one for each feature
    total: int  # test rows
    training_rows: int
    tuning_rows: int  # how many training rows chose the settings; 0 if k was given
    k: int
    scale: str
    importance: str
    metric: str
    weights: str
    emphasis: list[float]  # one for each feature, and one for the trend
    adjustment: float
    copies: int  # test rows with the same features as a training row
    gaps: int
    encoding: str | None  # None for a workbook
    cross_checked: int  # how many predictions were held to the Python reference
    warnings: list[str]
    left_out_rows: list[dict[str, Any]]
    left_out_columns: list[dict[str, Any]]
    predictions: list[Prediction]
    new_predictions: list[NewPrediction]
    output: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return "\n".join(f"{name + ':':<10} {text}" for name, text in self._lines())

    def _about_label(self) -> Lines:
        yield "Label", self.label

    def _scores(self) -> Lines:
        raise NotImplementedError

    def _answer(self, new: NewPrediction) -> str:
        raise NotImplementedError

    def _lines(self) -> Lines:
        if self.encoding:
            yield "Encoding", self.encoding.replace("_", "-")
        yield from self._about_label()
        yield "Features", ", ".join(self.features)
        ranked = sorted(
            zip(self.features, self.importances, strict=True), key=lambda pair: -pair[1]
        )
        yield "Telling", ", ".join(f"{name} ({share:.0%})" for name, share in ranked[:3])
        yield from self._left_out()
        yield "Rows", f"{self.training_rows:,} for training, {self.total:,} for testing"
        if self.gaps:
            yield "Gaps", f"{self.gaps:,} filled in"
        options = f"{self.scale}, {self.metric}, {self.weights}, importance {self.importance}"
        adjusted = f", adjustment {self.adjustment:g}" if self.adjustment else ""
        yield "Settings", f"k = {self.k}, {options}{adjusted}"
        if self.tuning_rows:
            among = "a sample of" if self.tuning_rows < self.training_rows else "all"
            yield "Chosen", f"by leave-one-out on {among} {self.tuning_rows:,} training rows"
        yield from self._scores()
        for warning in self.warnings:
            yield "Warning", warning
        answered = self.total + sum(new.predicted is not None for new in self.new_predictions)
        checked = f"{self.cross_checked:,} of {answered:,} predictions"
        yield "Checked", f"{checked} against the Python reference"
        yield from self._new_rows()
        if self.output:
            yield "Wrote", self.output

    def _left_out(self) -> Lines:
        for column in self.left_out_columns:
            yield "Left out", f"{column['name']} ({column['reason']})"
        reasons = Counter(row["reason"] for row in self.left_out_rows)
        for reason, count in reasons.most_common(_LISTED):
            lines = [str(row["row"]) for row in self.left_out_rows if row["reason"] == reason]
            yield "Left out", f"{counted(count, 'row')} ({reason}): line {_listed(lines)}"
        if len(reasons) > _LISTED:
            yield "Left out", f"{counted(len(self.left_out_rows), 'row')} in all"

    def _new_rows(self) -> Lines:
        flagged = [new for new in self.new_predictions[_LISTED:] if new.warning]
        for new in self.new_predictions[:_LISTED] + flagged[:_LISTED]:
            answer = "no answer" if new.predicted is None else self._answer(new)
            for name, value in list(new.ids.items())[:1]:
                answer += f" for {name} {_shown(value)}"
            yield f"New row {new.row}", f"{answer}; {new.warning}" if new.warning else answer
        if len(self.new_predictions) > _LISTED:
            warned = sum(bool(new.warning) for new in self.new_predictions)
            yield "New rows", f"{len(self.new_predictions):,} in all, {warned:,} with a warning"

    def _copies(self, score_of_the_rest: str) -> Lines:
        if self.copies:
            rest = score_of_the_rest if self.copies < self.total else "no row is left"
            yield (
                "Copies",
                f"{counted(self.copies, 'row')} of the test also in training; without them, {rest}",
            )


@dataclass(kw_only=True)
class Classification(Findings):
    correct: int
    classes: list[dict[str, Any]]
    baseline_class: Any
    baseline_correct: int
    correct_without_copies: int
    # With two classes, and test rows of the rarer one:
    rare_class: Any = None
    recall: float | None = None
    f1: float | None = None
    auc: float | None = None

    @cached_property
    def _names(self) -> dict[ClassKey, str]:
        return class_names([each["label"] for each in self.classes])

    def _name(self, label: Any) -> str:
        return self._names[class_of(label)]

    def _about_label(self) -> Lines:
        yield from super()._about_label()
        yield (
            "Classes",
            _listed([f"{self._name(c['label'])} ({c['rows']:,})" for c in self.classes]),
        )

    def _scores(self) -> Lines:
        yield "Accuracy", _share(self.correct, self.total)
        guess = self._name(self.baseline_class)
        yield "Baseline", f"{_share(self.baseline_correct, self.total)} by always guessing {guess}"
        if self.recall is not None:
            found = f"{self.recall:.1%} of the rarer class, {self._name(self.rare_class)}"
            yield "Recall", f"{found} (F1 {self.f1:.2f}, area under the ROC curve {self.auc:.2f})"
        yield from self._copies(_share(self.correct_without_copies, self.total - self.copies))

    def _answer(self, new: NewPrediction) -> str:
        share = max(new.shares.values())
        return f"{self._name(new.predicted)} ({new.votes} of {new.voters} votes, a share of {share:.0%})"


@dataclass(kw_only=True)
class Regression(Findings):
    rmse: float
    mae: float
    r2: float | None  # None if the test rows' labels are all the same
    baseline_value: float
    baseline_rmse: float
    rmse_without_copies: float | None

    def _scores(self) -> Lines:
        explained = "" if self.r2 is None else f", R² {self.r2:.3f}"
        yield "Errors", f"RMSE {_amount(self.rmse)}, MAE {_amount(self.mae)}{explained}"
        guess = _amount(self.baseline_value)
        yield "Baseline", f"RMSE {_amount(self.baseline_rmse)} by always guessing {guess}"
        yield from self._copies(f"RMSE {_amount(self.rmse_without_copies or 0)}")

    def _answer(self, new: NewPrediction) -> str:
        return f"{_amount(new.predicted)} (from {counted(new.voters, 'row')})"


def class_names(labels: Sequence[Any]) -> dict[ClassKey, str]:
    """Spell each class differently. Text that reads like another, as "TRUE" may, is in quotes."""
    others = {to_text(label).lower() for label in labels if not isinstance(label, str)}
    names = (
        f'"{label}"' if isinstance(label, str) and label.lower() in others else to_text(label)
        for label in labels
    )
    return dict(zip(map(class_of, labels), distinct_names(names), strict=True))


def _shown(value: Any) -> str:
    return to_text(value) if isinstance(value, float | bool | None) else str(value)


def _amount(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"


def _listed(items: Sequence[str]) -> str:
    if len(items) <= _LISTED:
        return ", ".join(items)
    return f"{', '.join(items[:_LISTED])}, ... ({len(items):,} in all)"


def _share(correct: int, total: int) -> str:
    return f"{correct}/{total} ({correct / max(total, 1):.1%})"
