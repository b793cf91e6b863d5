rule pool_scores:
    """Combine the languages' Shapley tables, without the model."""
    input:
        scores=expand(f"{RESULTS}/scores/shapley/{{lang}}.parquet", lang=study.languages),
    output:
        shared=expand(f"{RESULTS}/scores/pooled/{{lang}}.parquet", lang=study.languages),
        own=expand(f"{RESULTS}/scores/shrunk/{{lang}}.parquet", lang=study.languages),
    log:
        f"{RESULTS}/logs/pool_scores.log",
    benchmark:
        f"{RESULTS}/benchmarks/pool_scores.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("scores", "languages"),
        arguments=arguments(),
    shell:
        command("pooling/pool_scores")


rule select_pooled:
    """Choose one mask for all languages, on dev examples from each."""
    input:
        checkpoint=plan.checkpoint,
        dev=expand(f"{RESULTS}/examples/dev/{{lang}}.parquet", lang=study.languages),
        scores=f"{RESULTS}/scores/pooled/{study.languages[0]}.parquet",
    output:
        masks=expand(f"{RESULTS}/masks/pooled/{{lang}}.json", lang=study.languages),
    log:
        f"{RESULTS}/logs/select_pooled.log",
    benchmark:
        f"{RESULTS}/benchmarks/select_pooled.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.dev_settings("masks", study.languages[0], "selection", "metric"),
        arguments=arguments(),
    shell:
        command("pooling/select_pooled")


# Choose a language's mask from its shrunk values.
use rule select_mask as select_shrunk with:
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        scores=f"{RESULTS}/scores/shrunk/{{lang}}.parquet",
    output:
        mask=f"{RESULTS}/masks/shrunk/{{lang}}.json",
    log:
        f"{RESULTS}/logs/select_shrunk/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/select_shrunk/{{lang}}.tsv"
