# Estimate the values again with another sampling seed.
use rule shapley as reseed_shapley with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        scores=f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.parquet",
    log:
        f"{RESULTS}/logs/reseed_shapley/{{lang}}/{{reseed}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/reseed_shapley/{{lang}}/{{reseed}}.tsv"
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang, seed=study.seed + int(wildcards.reseed)),
        arguments=arguments(ledger=lambda wildcards: wildcards.lang),


# Choose a mask from those values.
use rule select_mask as reseed_mask with:
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        scores=f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.parquet",
    output:
        mask=f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.json",
    log:
        f"{RESULTS}/logs/reseed_mask/{{lang}}/{{reseed}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/reseed_mask/{{lang}}/{{reseed}}.tsv"


rule compare_seeds:
    """Measure how far the masks of three seeds overlap."""
    input:
        masks=expand(f"{RESULTS}/masks/shapley/{{lang}}.json", lang=study.languages_for("stability")),
        reseeded=expand(
            f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.json",
            lang=study.languages_for("stability"),
            reseed=[1, 2],
        ),
    output:
        table=f"{RESULTS}/analyses/stability.tsv",
    log:
        f"{RESULTS}/logs/compare_seeds.log",
    benchmark:
        f"{RESULTS}/benchmarks/compare_seeds.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("analyses"),
        arguments=arguments(languages=study.languages_for("stability")),
    shell:
        command("heads/compare_seeds")


rule correlate_languages:
    """Spearman correlation of the values between languages."""
    input:
        scores=expand(f"{RESULTS}/scores/shapley/{{lang}}.parquet", lang=study.languages),
    output:
        table=f"{RESULTS}/analyses/correlation.tsv",
    log:
        f"{RESULTS}/logs/correlate_languages.log",
    benchmark:
        f"{RESULTS}/benchmarks/correlate_languages.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("analyses", "languages"),
        arguments=arguments(),
    shell:
        command("heads/correlate_languages")


rule type_heads:
    """Find language-agnostic and language-specific heads."""
    input:
        scores=expand(f"{RESULTS}/scores/shapley/{{lang}}.parquet", lang=study.languages),
    output:
        table=f"{RESULTS}/analyses/head_types.tsv",
    log:
        f"{RESULTS}/logs/type_heads.log",
    benchmark:
        f"{RESULTS}/benchmarks/type_heads.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("analyses", "languages"),
        arguments=arguments(),
    shell:
        command("heads/type_heads")


rule trace_attention:
    """Record where every head looks."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        view=f"{RESULTS}/analyses/attention/{{lang}}.json",
    log:
        f"{RESULTS}/logs/trace_attention/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/trace_attention/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.settings(
            "analyses",
            encoding=plan.unweighted_encoding(wildcards.lang),
            language=wildcards.lang,
            example=study.analyses.attention_example,
        ),
        arguments=arguments(),
    shell:
        command("heads/trace_attention")


rule compare_methods:
    """Rank correlations between the methods, with what each cost."""
    input:
        scores=expand(f"{RESULTS}/scores/{{method}}/{{lang}}.parquet", method=study.methods, lang=study.languages),
    output:
        table=f"{RESULTS}/analyses/comparison.tsv",
    log:
        f"{RESULTS}/logs/compare_methods.log",
    benchmark:
        f"{RESULTS}/benchmarks/compare_methods.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("analyses", "languages", "methods"),
        arguments=arguments(),
    shell:
        command("heads/compare_methods")
