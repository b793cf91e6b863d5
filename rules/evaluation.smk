rule evaluate:
    """Run the unpruned model and all of a language's masks on its test examples."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{method}}/{{{{lang}}}}.json", method=study.methods),
        # Later jobs test these. Here they share most of their pass.
        ahead=lambda wildcards: plan.masks_ahead(wildcards.lang),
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
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "methods", size=None),
        arguments=arguments(),
    shell:
        command("evaluation/evaluate")


rule diagnose:
    """Look for what fakes or hides a gain."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        answers=[] if study.generates else f"{RESULTS}/choices/answers/quick/{{lang}}.json",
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
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "metric"),
        arguments=arguments(),
    shell:
        command("evaluation/diagnose")
