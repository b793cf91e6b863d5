# checkpoint → dev subsets → head scores → masks → test outcomes → significance → report

import re
from pathlib import Path

from headprune.workflow.closing import closing_words
from headprune.workflow.commands import command, prepare_jobs
from headprune.workflow.plan import plan_or_exit

plan = plan_or_exit(workflow.overwrite_configfiles, workflow.config_settings.config, Path(workflow.basedir))
prepare_jobs(plan, workflow)
study = plan.study
RESULTS = plan.results
ENVIRONMENT = str(Path(workflow.basedir, "envs", "headprune.yaml"))


wildcard_constraints:
    lang="|".join(re.escape(language) for language in study.languages),
    baseline="gradient|random",
    shard=r"\d+",
    reseed=r"\d+",
    analysis="zero_shot|transfer|curves|control",
    chart="gains|transfer|curves|correlation",
    pruning="targeted|zero_shot",


include: "rules/data.smk"
include: "rules/model.smk"
include: "rules/scores.smk"
include: "rules/masks.smk"
include: "rules/evaluation.smk"
include: "rules/statistics.smk"
include: "rules/analyses.smk"
include: "rules/heads.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        f"{RESULTS}/report.html",
        f"{RESULTS}/summary.tsv",
        expand(f"{RESULTS}/masks/{{method}}/{{lang}}.json", method=study.methods, lang=study.languages),
        expand(f"{RESULTS}/scores/{{method}}/{{lang}}.parquet", method=study.methods, lang=study.languages),


rule export:
    input:
        expand(f"{RESULTS}/export/{{lang}}", lang=study.languages),


onsuccess:
    print(closing_words(plan, {job.rule.name for job in workflow.dag.jobs}))
