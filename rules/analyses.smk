rule evaluate_zero_shot:
    """Run the source language's masks on a language."""
    input:
        checkpoint=plan.checkpoint,
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{method}}/{{lang}}.json", method=study.methods, lang=study.source_language),
    output:
        outcomes=f"{RESULTS}/analyses/zero_shot/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_zero_shot/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_zero_shot/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "methods", "source_language", size=None),
    shell:
        command("evaluate", inputs="checkpoint test masks", outputs="outcomes")


rule evaluate_transfer:
    """Run every language's mask on a language."""
    input:
        checkpoint=plan.checkpoint,
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{study.main_method}/{{lang}}.json", lang=study.languages),
    output:
        outcomes=f"{RESULTS}/analyses/transfer/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_transfer/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_transfer/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "languages", size=None),
    shell:
        command("evaluate", inputs="checkpoint test masks", outputs="outcomes")


rule monte_carlo:
    """The paper's plain Monte Carlo, with neither truncation nor the bandit."""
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
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang, shapley=study.plain_monte_carlo),
    shell:
        command("shapley", inputs="checkpoint card dev", outputs="scores")


rule evaluate_curves:
    """Close more and more heads, in each method's order."""
    input:
        checkpoint=plan.checkpoint,
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        scores=expand(
            f"{RESULTS}/scores/{{method}}/{{{{lang}}}}.parquet",
            method=study.methods + ["monte_carlo"] * bool(study.analyses.curve_permutations),
        ),
    output:
        outcomes=f"{RESULTS}/analyses/curves/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_curves/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_curves/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
    params:
        settings=lambda wildcards: plan.test_settings(
            wildcards.lang, "methods", "seed", points=study.analyses.curve_points, size=study.analyses.curve_examples
        ),
    shell:
        command("evaluate_curves", inputs="checkpoint test scores", outputs="outcomes")


rule evaluate_control:
    """Fine-tune on the dev subset, and test that instead of a mask."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
    output:
        outcomes=f"{RESULTS}/analyses/control/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_control/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_control/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "seed", control=study.analyses.control),
    shell:
        command("evaluate_control", inputs="checkpoint dev test", outputs="outcomes")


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
    shell:
        command("summarise", inputs="outcomes", outputs="summary")
