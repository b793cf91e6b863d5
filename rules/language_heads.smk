rule find_language_heads:
    """Split the top LAHIS heads into general and language-specific ones."""
    input:
        scores=expand(f"{RESULTS}/scores/lahis/{{lang}}.parquet", lang=study.languages),
    output:
        sets=f"{RESULTS}/language_heads.json",
        table=f"{RESULTS}/language_heads.tsv",
    log:
        f"{RESULTS}/logs/find_language_heads.log",
    benchmark:
        f"{RESULTS}/benchmarks/find_language_heads.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings(
            "analyses",
            "languages",
            options=study.lahis.model_dump(include={"candidates", "general_languages", "specific", "steered"}),
        ),
        arguments=arguments(),
    shell:
        command("language_heads/find_language_heads")


rule measure_perplexity:
    """Close each set of heads, and as many random ones, on one language's test text."""
    input:
        checkpoint=plan.checkpoint,
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        sets=f"{RESULTS}/language_heads.json",
    output:
        outcomes=f"{RESULTS}/analyses/perplexity/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/measure_perplexity/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/measure_perplexity/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "seed"),
        arguments=arguments(),
    shell:
        command("language_heads/measure_perplexity")


rule tabulate_perplexity:
    """Bootstrap the ratios to the ungated model's perplexity."""
    input:
        outcomes=expand(f"{RESULTS}/analyses/perplexity/{{lang}}.parquet", lang=study.languages),
    output:
        table=f"{RESULTS}/perplexity.tsv",
    log:
        f"{RESULTS}/logs/tabulate_perplexity.log",
    benchmark:
        f"{RESULTS}/benchmarks/tabulate_perplexity.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("statistics", "languages", "bootstrap", "seed"),
        arguments=arguments(),
    shell:
        command("language_heads/tabulate_perplexity")
