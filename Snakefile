# checkpoint → dev subsets → head scores → masks → test outcomes → significance → report

import re
from pathlib import Path

from headprune.scoring.methods import METHODS, RANKINGS
from headprune.workflow.commands import arguments, command, complete_rules, memory_mb, prepare_jobs, share_start_up
from headprune.workflow.locks import announce
from headprune.workflow.plan import plan_or_exit, report_parts
from headprune.workflow.staleness import drop_what_was_replaced, rerun_what_is_stale, set_aside_what_is_pending
from headprune.workflow.status import keep_it_brief
from headprune.workflow.terminal import final_summary

plan = plan_or_exit(workflow.overwrite_configfiles, workflow.config_settings.config, Path(workflow.basedir))
prepare_jobs(plan, workflow)
study = plan.study
RESULTS = plan.results
ALL_LANGUAGES = [*study.languages, *study.unlabelled_languages]
# Weights that are stored in 16 bits double in fp32. Training adds gradients and Adam's two moments.
TO_LOAD = memory_mb(8000, copies=3)
TO_RUN = {"gpu": study.compute.gpus, "mem_mb": TO_LOAD}
TO_TRAIN = {"gpu": study.compute.gpus, "mem_mb": memory_mb(16000, copies=10)}


wildcard_constraints:
    lang="|".join(re.escape(language) for language in dict.fromkeys([*ALL_LANGUAGES, study.source_language])),
    scorer="|".join(name for name in RANKINGS if not METHODS[name].has_own_rule),
    baseline="|".join(name for name in RANKINGS if not METHODS[name].selects),
    # A pattern that matches nothing stands in where the study has no such option.
    trained="|".join(map(re.escape, plan.options.trained)) or "(?!)",
    budget="|".join(map(re.escape, plan.options.budgets)) or "(?!)",
    served="|".join(map(re.escape, ["int8", *plan.options.budgets])),
    exported="|".join(
        map(
            re.escape,
            dict.fromkeys(
                [*RANKINGS, *plan.options.quick, *plan.options.trained, *plan.options.budgets, "transferred", "chosen"]
            ),
        )
    ),
    soft="soft|soft_random",
    penalty=r"[0-9.e+-]+",
    steering="off_target|conflict",
    shard=r"\d+",
    reseed=r"\d+",
    analysis="zero_shot|transfer|curves|control|soft_mask",
    chart="gains|shipping|choices|transfer|curves|correlation|perplexity|language_heads",
    pruning="targeted|zero_shot",


include: "rules/data.smk"
include: "rules/model.smk"
include: "rules/scores.smk"
include: "rules/masks.smk"
include: "rules/evaluation.smk"
include: "rules/analyses.smk"
include: "rules/experiments.smk"
include: "rules/report.smk"


if not study.generates:

    include: "rules/options.smk"


rule all:
    default_target: True
    input:
        f"{RESULTS}/report.html",
        f"{RESULTS}/summary.tsv",
        expand(f"{RESULTS}/masks/{{method}}/{{lang}}.json", method=study.methods, lang=study.languages),
        expand(f"{RESULTS}/scores/{{method}}/{{lang}}.parquet", method=study.methods, lang=study.languages),


rule export:
    input:
        expand(
            f"{RESULTS}/export/{{lang}}",
            lang=study.languages_for("soft_mask") if study.export == "soft" else ALL_LANGUAGES,
        ),


complete_rules(plan, workflow)
rerun_what_is_stale(plan, workflow)
keep_it_brief(workflow, plan)


onstart:
    announce(is_local=not workflow.non_local_exec)
    set_aside_what_is_pending(plan, workflow)
    share_start_up(workflow)


onsuccess:
    drop_what_was_replaced(plan)
    print(final_summary(plan, workflow))
