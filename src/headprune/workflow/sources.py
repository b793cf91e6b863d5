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
    shared = [(each.files, each.subset) for (split, _), each in sources.items() if split == "test"][:1]
    for language in study.unlabelled_languages if study.data.provides("test") else []:
        with suppress(NotFoundError):
            source = _examples(study, "test", language, bases)
            # A file that all languages share need not hold this one.
            if (source.files, source.subset) not in shared:
                sources["test", language] = source
    if study.data.unlabelled:
        sources |= _raw_text(study, bases)
    if study.roles:
        sources |= {("trees", language): find_trees(study.roles, language, bases) for language in study.roles.trees}
    if study.lahis and study.lahis.uses_questions():
        data = study.lahis.questions or study.data
        for language in study.languages:
            sources["test_questions", language] = find_source(data, "test", language, bases)
            if not data.dev_from_test:
                sources["dev_questions", language] = find_source(data, "dev", language, bases)
    return sources


def _raw_text(study: Study, bases: list[Path]) -> Sources:
    """A language may lack it, unless that leaves it with nothing or no language has any."""
    sources: Sources = {}
    languages = [*study.languages, *study.unlabelled_languages]
    for language in languages:
        try:
            sources["unlabelled", language] = find_source(study.data, "unlabelled", language, bases)
        except NotFoundError:
            has_nothing = language in study.unlabelled_languages and not study.transfers
            if has_nothing or (language == languages[-1] and not sources):
                raise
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
