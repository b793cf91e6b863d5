# Masks for languages without labels. Which one is settled on the labelled languages, each left out in turn.
SOURCE_MASK = (
    f"{RESULTS}/masks/shapley/{study.source_language}.json" if study.source_language in study.languages else []
)


rule leave_out:
    """Treat a labelled language as if it had no labels, and see what the other languages' masks do for it."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        other_dev=lambda wildcards: plan.of_others("examples/dev/{lang}.parquet", wildcards.lang),
        other_scores=lambda wildcards: plan.of_others("scores/shapley/{lang}.parquet", wildcards.lang),
        source=SOURCE_MASK,
    output:
        answers=f"{RESULTS}/unlabelled/left_out/{{lang}}.json",
    log:
        f"{RESULTS}/logs/leave_out/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/leave_out/{{lang}}.tsv"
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
        command("unlabelled/leave_out")


rule choose_transfer:
    """Take the source language's mask or the pooled one, whichever helped the left-out languages more, or none."""
    input:
        answers=expand(f"{RESULTS}/unlabelled/left_out/{{lang}}.json", lang=plan.left_out),
    output:
        choice=f"{RESULTS}/unlabelled/choice.json",
    log:
        f"{RESULTS}/logs/choose_transfer.log",
    benchmark:
        f"{RESULTS}/benchmarks/choose_transfer.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("statistics", "metric", "seed", languages=plan.left_out),
        arguments=arguments(),
    shell:
        command("unlabelled/choose_transfer")


rule transfer_mask:
    """Give a language without labels the chosen mask."""
    input:
        choice=f"{RESULTS}/unlabelled/choice.json",
        pooled=f"{RESULTS}/masks/pooled/{study.languages[0]}.json",
        source=SOURCE_MASK,
    output:
        mask=f"{RESULTS}/masks/transferred/{{lang}}.json",
    log:
        f"{RESULTS}/logs/transfer_mask/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/transfer_mask/{{lang}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("masks"),
        arguments=arguments(),
    shell:
        command("unlabelled/transfer_mask")


# Test that mask, where the language has test data.
use rule evaluate as evaluate_transferred with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=[f"{RESULTS}/masks/transferred/{{lang}}.json"],
    output:
        outcomes=f"{RESULTS}/choices/outcomes/transferred/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_transferred/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_transferred/{{lang}}.tsv"
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, methods=["transferred"]),
        arguments=arguments(),
