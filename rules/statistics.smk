rule summarise:
    """Bootstrap each mask's gain over the unpruned model."""
    input:
        outcomes=expand(f"{RESULTS}/outcomes/{{lang}}.parquet", lang=study.languages),
    output:
        summary=f"{RESULTS}/summary.tsv",
    log:
        f"{RESULTS}/logs/summarise.log",
    benchmark:
        f"{RESULTS}/benchmarks/summarise.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings(
            "statistics", "languages", "metric", "bootstrap", "seed", own_masks=True
        ),
        arguments=arguments(),
    shell:
        command("statistics/summarise")
