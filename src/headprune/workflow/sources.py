"""Every source that a study reads, resolved before its first job, so that a missing file stops the run at once."""

from contextlib import suppress
from itertools import permutations
from pathlib import Path

from headprune.config.data import Source, Split
from headprune.config.sources import find_source, find_trees
from headprune.config.study import Study
from headprune.errors import NotFoundError

# (what it is for, language). The first is a split, `trees`, or `dev_questions` or `test_questions`.
Sources = dict[tuple[str, str], Source]


def study_sources(study: Study, bases: list[Path]) -> Sources:
    splits: list[tuple[Split, str]] = [("train", language) for language in study.training_languages]
    splits += [(split, language) for split in ("dev", "test") for language in study.languages]
    sources: Sources = {(split, language): _examples(study, split, language, bases) for split, language in splits}
    for language in study.unlabelled_languages:
        with suppress(NotFoundError):
            source, labelled = _examples(study, "test", language, bases), sources["test", study.languages[0]]
            # A file that all languages share need not hold this one.
            if (source.files, source.subset) != (labelled.files, labelled.subset):
                sources["test", language] = source
    if study.roles:
        sources |= {("trees", language): find_trees(study.roles, language, bases) for language in study.roles.trees}
    if study.lahis and study.lahis.uses_questions():
        data = study.lahis.questions or study.data
        for language in study.languages:
            sources["test_questions", language] = find_source(data, "test", language, bases)
            if not data.dev_from_test:
                sources["dev_questions", language] = find_source(data, "dev", language, bases)
    return sources


def files_of(source: Source) -> list[str]:
    return list(dict.fromkeys(source.files + (source.originals.files if source.originals else [])))


def shared_sources(sources: Sources) -> dict[str, str]:
    """For each `split/language` that shares its source with another language, one such language."""
    return {
        f"{one.split}/{one.language}": other.language
        for one, other in permutations(sources.values(), 2)
        if one.language != other.language and one == other.model_copy(update={"language": one.language})
    }


def _examples(study: Study, split: Split, language: str, bases: list[Path]) -> Source:
    data = study.data
    split = "test" if split == "dev" and data.dev_from_test else split
    source = find_source(data, split, language, bases)
    if not study.task_row.translates:
        return source
    originals = find_source(data, split, study.source_language, bases) if data.aligned else None
    return source.model_copy(update={"source_language": study.source_language, "originals": originals})
