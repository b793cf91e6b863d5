rule evaluate:
    """Run the unpruned model and all of a language's masks on its test examples."""
    input:
        checkpoint=plan.checkpoint,
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{method}}/{{{{lang}}}}.json", method=study.methods),
    output:
        outcomes=f"{RESULTS}/outcomes/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "methods", size=None),
        arguments=arguments(),
    shell:
        command("evaluation/evaluate")


rule diagnose:
    """Look for what fakes or hides a gain."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        outcomes=f"{RESULTS}/outcomes/{{lang}}.parquet",
    output:
        diagnostics=f"{RESULTS}/diagnostics/{{lang}}.json",
    log:
        f"{RESULTS}/logs/diagnose/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/diagnose/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "metric"),
        arguments=arguments(),
    shell:
        command("evaluation/diagnose")
