"""Small studies on a planted model, run through the real command line."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import tiny
import yaml

from headprune.workflow.job_server import ADDRESS

ROOT = Path(__file__).parents[1]
# The head that harms each language. `no` is there because YAML reads it as false.
HARMFUL = {"en": (1, 2), "no": (0, 1), "zh": (2, 0)}
CONFIG = {
    "name": "tiny",
    "task": tiny.TAGGING,
    "model": "model",
    "languages": ["en", "no"],
    "data": {"dev": "data/dev-{lang}.tsv", "test": "data/test-{lang}.tsv"},
    "dev_size": 64,
    "random_masks": 3,
    # These two defaults take most of a tiny study's time. test_unlabelled_study.py has them.
    "dev_finetune": None,
    "int8": False,
    "compute": {"threads": 1},
}


@dataclass
class Study:
    folder: Path

    @classmethod
    def create(cls, folder, **settings):
        model = tiny.planted_model(*HARMFUL.values())
        tiny.save(model, folder / "model")
        for index, (language, head) in enumerate(HARMFUL.items()):
            for seed, split in enumerate(("dev", "test"), start=2 * index):
                tiny.write_tagged(folder / f"data/{split}-{language}.tsv", tiny.harmed_by(head, model, 80, seed))
        return cls(folder).configure(**settings)

    @property
    def results(self):
        return self.folder / "results/tiny"

    def configure(self, **settings):
        text = yaml.safe_dump(CONFIG | settings).replace("'no'", "no")
        (self.folder / "study.yaml").write_text(text, encoding="utf-8")
        return self

    def command(self, *options):
        return [
            sys.executable,
            "-m",
            "snakemake",
            "-s",
            str(ROOT / "Snakefile"),
            *options,
            "--configfile",
            "study.yaml",
        ]

    def run(self, *options, fails=False, env=None):
        """Everything that Snakemake printed. With an `env`, the run has a job server of its own, as a user's has."""
        return run([*self.command(*options), "--cores", "2"], self.folder, fails, env)

    def check(self, fails=False):
        return run([str(Path(sys.executable).with_name("headprune")), "check", "study.yaml"], self.folder, fails)

    def planned(self, *options):
        """The jobs that a run would start, as `rule` or `rule:language`."""
        blocks = re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)*)", self.run(*options, "-n"), re.MULTILINE)
        jobs = {(rule, re.search(r"wildcards:.*\blang=(\w+)", details)) for rule, details in blocks}
        return {f"{rule}:{language[1]}" if language else rule for rule, language in jobs}

    def copy_to(self, target):
        shutil.copytree(self.folder, target, symlinks=True)
        return Study(target)


def environment(changes):
    """The tests' shared job server would not see the changes."""
    return {name: value for name, value in os.environ.items() if name != ADDRESS} | changes


def run(command, folder, fails=False, env=None):
    env = environment(env) if env else None
    done = subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (done.returncode != 0) == fails, done.stdout[-6000:]
    return done.stdout
