# These jobs then find the unpruned model's answers stored.
AFTER_THE_MAIN_TEST = -1


# Run the source language's masks on a language.
use rule evaluate as evaluate_zero_shot with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{method}}/{{lang}}.json", method=study.methods, lang=study.source_language),
    output:
        outcomes=f"{RESULTS}/analyses/zero_shot/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_zero_shot/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_zero_shot/{{lang}}.tsv"
    priority: AFTER_THE_MAIN_TEST
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "methods", "source_language", size=None),
        arguments=arguments(mask_languages=[study.source_language]),


# Run every language's mask on a language.
use rule evaluate as evaluate_transfer with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{study.main_method}/{{lang}}.json", lang=study.languages),
    output:
        outcomes=f"{RESULTS}/analyses/transfer/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_transfer/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_transfer/{{lang}}.tsv"
    priority: AFTER_THE_MAIN_TEST
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "languages", size=None),
        arguments=arguments(methods=[study.main_method], mask_languages=study.languages),


# The paper's plain Monte Carlo, with neither truncation nor the bandit.
use rule shapley as monte_carlo with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        scores=f"{RESULTS}/scores/monte_carlo/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/monte_carlo/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/monte_carlo/{{lang}}.tsv"
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang, shapley=study.plain_monte_carlo),
        arguments=arguments(ledger="monte_carlo"),


rule evaluate_curves:
    """Close more and more heads, in each method's order."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        scores=expand(f"{RESULTS}/scores/{{method}}/{{{{lang}}}}.parquet", method=plan.curve_methods),
    output:
        outcomes=f"{RESULTS}/analyses/curves/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_curves/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_curves/{{lang}}.tsv"
    priority: AFTER_THE_MAIN_TEST
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(
            wildcards.lang, "methods", "seed", points=study.analyses.curve_points, size=study.analyses.curve_examples
        ),
        arguments=arguments(curves=plan.curve_methods),
    shell:
        command("analyses/evaluate_curves")


rule train_control:
    """Fine-tune on the dev subset, instead of pruning."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        tuned=directory(f"{RESULTS}/control/{{lang}}"),
    log:
        f"{RESULTS}/logs/train_control/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/train_control/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_TRAIN,
    params:
        settings=lambda wildcards: plan.control_settings(wildcards.lang),
        arguments=arguments(),
    shell:
        command("analyses/train_control")


rule evaluate_control:
    """Test the fine-tuned control beside the unpruned model."""
    input:
        checkpoint=plan.checkpoint,
        tuned=f"{RESULTS}/control/{{lang}}",
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
    output:
        outcomes=f"{RESULTS}/analyses/control/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_control/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_control/{{lang}}.tsv"
    priority: AFTER_THE_MAIN_TEST
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang),
        arguments=arguments(),
    shell:
        command("analyses/evaluate_control")


rule summarise_analysis:
    """Bootstrap the gains in an analysis."""
    input:
        outcomes=lambda wildcards: plan.analysis_outcomes(wildcards.analysis),
    output:
        summary=f"{RESULTS}/analyses/{{analysis}}.tsv",
    log:
        f"{RESULTS}/logs/summarise_analysis/{{analysis}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/summarise_analysis/{{analysis}}.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings(
            "statistics",
            "bootstrap",
            "seed",
            metric="answer_match" if wildcards.analysis == "soft_mask" else study.metric,
            own_masks=False,
        ),
        arguments=arguments(),
    shell:
        command("statistics/summarise")
