"""Checks for what fakes or hides a gain. They warn; no choice depends on them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import starmap

import numpy as np
from scipy import optimize

from headprune.artifacts.examples import Examples
from headprune.artifacts.fingerprints import fingerprint
from headprune.artifacts.masks import open_mask
from headprune.artifacts.outcomes import UNPRUNED, AnswerStore, Outcomes
from headprune.artifacts.records import Coverage, DevAnswers, Diagnostics
from headprune.config.blocks import Encoding
from headprune.engines.model_game import ModelGame
from headprune.evaluation.testing import answers_under
from headprune.models.corpus import Corpus
from headprune.tasks.metrics import METRICS, NO_ANSWER
from headprune.tasks.tagging import other_label_piece

SUSPICIOUS_GAP = 0.10
_STANDARD_ERRORS = 2.5
_MANY_UNKNOWN = 0.1


def coverage(examples: Examples, corpus: Corpus) -> Coverage:
    """Counts what reaches the model of these examples, and what is lost on the way."""
    lost = {name: sum(getattr(item, name) for item in corpus.items) for name in ("truncated", "dropped", "bare")}
    # Byte-level tokenizers know all text, and lend the name to their end token.
    tokenizer = corpus.tokenizer
    unknown = -1 if tokenizer.unk_token_id == tokenizer.eos_token_id else tokenizer.unk_token_id
    return Coverage(
        examples=len(corpus),
        labels=sum(map(len, corpus.whole_gold)),
        tokens=int(corpus.lengths.sum()),
        fingerprint=fingerprint([(item.texts, item.labels) for item in examples.items]),
        unknown=sum(item.tokens.count(unknown) for item in corpus.items),
        notices=examples.notices,
        **lost,
    )


def lost_text(split: str, seen: Coverage, per_token: bool) -> list[str]:
    """Warnings about text that was cut or gave no token."""
    warnings = []
    if seen.truncated:
        what = "words count as wrong, since they lie past" if per_token else "texts are cut at"
        warnings.append(f"In the {split} data, {seen.truncated} {what} the length limit (max_length).")
    if seen.dropped:
        warnings.append(f"In the {split} data, {seen.dropped} words give the tokenizer no token, and count as wrong.")
    return warnings


def unknown_text(split: str, seen: Coverage) -> list[str]:
    """A warning if the model cannot read much of the data."""
    if seen.unknown <= _MANY_UNKNOWN * seen.tokens:
        return []
    return [
        f"In the {split} data, {seen.unknown / seen.tokens:.0%} of the tokens are unknown to the tokenizer, so the "
        "model cannot read them. Check the file's encoding, and that the model covers this script."
    ]


def dev_far_above_test(dev: float, test: float, dev_examples: int, test_examples: int) -> list[str]:
    """A warning if the unpruned model's scores suggest that it was trained on the dev set."""
    error = np.sqrt(dev * (1 - dev) / dev_examples + test * (1 - test) / test_examples)
    if dev - test < max(SUSPICIOUS_GAP, _STANDARD_ERRORS * error):
        return []
    return [
        f"The unpruned model scores {100 * dev:.1f} on dev but {100 * test:.1f} on test. It may have been trained on "
        "the dev set, or the two differ in kind. data.dev_from_test: true scores heads on a part of the test data."
    ]


def at_chance(predicted: list[np.ndarray], gold: list[np.ndarray], labels: list[str]) -> list[str]:
    """On dev data. Chance is what the same answers would score if dealt out at random."""
    confusion = np.zeros((len(labels), len(labels)))
    said, due = np.concatenate(predicted), np.concatenate(gold)
    np.add.at(confusion, (said[said != NO_ANSWER], due[said != NO_ANSWER]), 1)
    total = confusion.sum()
    confusion /= total
    accuracy, chance = np.trace(confusion), confusion.sum(0) @ confusion.sum(1)
    noise = _STANDARD_ERRORS * np.sqrt(0.25 / total)
    outputs, meanings = optimize.linear_sum_assignment(confusion, maximize=True)
    reordered = confusion[outputs, meanings].sum()
    # Two swapped labels of three leave the score near chance, yet not always within its noise.
    fits_better = reordered > max(accuracy + 0.2, confusion.sum(0).max()) + noise
    if accuracy > chance + noise and not fits_better:
        return []
    level = "is no better than chance" if accuracy <= chance + noise else "is weak"
    warning = f"The unpruned model {level} on dev data: {accuracy:.1%} right, against {chance:.1%} by luck."
    if not fits_better:
        return [f"{warning} Check the model, the task and the labels."]
    order = ", ".join(labels[index] for index in meanings)
    return [f"{warning} Another label order gets {reordered:.1%}: set labels: [{order}]."]


def bare_markers(
    dev: Coverage, setting: str, other: str, own: tuple[float, float], alternative: tuple[float, float]
) -> str:
    """The warning, from the (dev, test) scores under the study's `setting` of label_piece and under the `other`."""
    return (
        f"{100 * dev.bare / dev.labels:.0f}% of the words start with a bare word marker. With label_piece: {other} the "
        f"unpruned model scores {100 * alternative[0]:.1f} on dev and {100 * alternative[1]:.1f} on test, against "
        f"{100 * own[0]:.1f} and {100 * own[1]:.1f} with {setting}. "
        "The better setting on dev may gain more than any mask."
    )


def diagnose(
    game_for: Callable[[Examples, Encoding], ModelGame],
    dev: Examples,
    test: Examples,
    outcomes: Outcomes,
    encoding: Encoding,
    metric: str,
    dev_answers: DevAnswers | None,
    store_for: Callable[[ModelGame], AnswerStore | None] = lambda _: None,
) -> Diagnostics:
    """All the checks for one language. The model's answers come from the test's `outcomes` and an encoder's options."""
    corpus, tested = game_for(dev, encoding).corpus, game_for(test, encoding)
    seen = {"dev": coverage(dev, corpus), "test": coverage(test, tested.corpus)}
    unreadable = [warning for split in seen for warning in unknown_text(split, seen[split])]
    if not dev_answers:
        warnings = unreadable
        # Cutting running text to a chosen length is the setting's purpose.
        if not encoding.max_length and not encoding.context_length:
            warnings += [warning for split in seen for warning in lost_text(split, seen[split], per_token=False)]
        return Diagnostics(language=outcomes.language, dev=seen["dev"], test=seen["test"], warnings=warnings)
    predicted = dev_answers.in_order(UNPRUNED.method)
    scores = (
        METRICS[metric].of(predicted, corpus.whole_gold, corpus.labels),
        METRICS[metric].of(outcomes.predicted[UNPRUNED], outcomes.gold, outcomes.labels),
    )
    warnings = [
        *unreadable,
        *at_chance(predicted, corpus.whole_gold, corpus.labels),
        *dev_far_above_test(*scores, len(dev.items), len(test.items)),
        *(warning for split in seen for warning in lost_text(split, seen[split], corpus.task.per_token)),
    ]
    if setting := other_label_piece(corpus.items, encoding):
        on_dev = METRICS[metric].of(dev_answers.in_order("label_piece"), corpus.whole_gold, corpus.labels)
        # Whoever skips the markers, and is better off for it, needs no warning.
        if encoding.label_piece == "first" or on_dev > scores[0]:
            mask = replace(open_mask(tested.identity), label_piece=setting)
            (other,) = answers_under(tested, [mask], store_for(tested))
            whole = list(starmap(tested.corpus.whole_answer, enumerate(other)))
            on_test = METRICS[metric].of(whole, outcomes.gold, outcomes.labels)
            warnings.append(bare_markers(seen["dev"], encoding.label_piece, setting, scores, (on_dev, on_test)))
    return Diagnostics(language=outcomes.language, dev=seen["dev"], test=seen["test"], warnings=warnings)
