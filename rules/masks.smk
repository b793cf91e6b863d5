rule select_mask:
    """Choose the heads to close, on dev data."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        scores=f"{RESULTS}/scores/shapley/{{lang}}.parquet",
    output:
        mask=f"{RESULTS}/masks/shapley/{{lang}}.json",
    log:
        f"{RESULTS}/logs/select_mask/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/select_mask/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.dev_settings("masks", wildcards.lang, "selection", "metric"),
        arguments=arguments(),
    shell:
        command("masks/select_mask")


rule match_mask:
    """Close as many heads by a baseline's scores as Shapley closed."""
    input:
        scores=f"{RESULTS}/scores/{{baseline}}/{{lang}}.parquet",
        reference=[] if study.selection.is_fixed else f"{RESULTS}/masks/shapley/{{lang}}.json",
    output:
        mask=f"{RESULTS}/masks/{{baseline}}/{{lang}}.json",
    log:
        f"{RESULTS}/logs/match_mask/{{baseline}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/match_mask/{{baseline}}/{{lang}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("masks", "selection"),
        arguments=arguments(),
    shell:
        command("masks/match_mask")


rule fit_mask:
    """Train one of a language's options on its dev subset."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        examples=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        ranking=lambda wildcards: plan.ranking_for(wildcards.trained, wildcards.lang),
    output:
        mask=f"{RESULTS}/masks/{{trained}}/{{lang}}.json",
        answers=f"{RESULTS}/choices/answers/{{trained}}/{{lang}}.json",
    log:
        f"{RESULTS}/logs/fit_mask/{{trained}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/fit_mask/{{trained}}/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.option_settings(
            wildcards.lang, method=method_of(wildcards.trained), options=plan.options.trained[wildcards.trained]
        ),
        arguments=arguments(option=lambda wildcards: wildcards.trained),
    shell:
        command("masks/fit_mask")
