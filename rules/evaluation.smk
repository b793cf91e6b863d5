rule evaluate:
    """Run the unpruned model and all of a language's masks on its test examples."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{method}}/{{{{lang}}}}.json", method=study.methods),
        # Later jobs test these. Here they share most of their pass.
        later=lambda wildcards: plan.later_masks(wildcards.lang),
    output:
        outcomes=f"{RESULTS}/outcomes/{{lang}}.parquet",
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "methods", size=None),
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
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "metric"),
    shell:
        command("evaluation/diagnose")


rule summarise:
    """Bootstrap each mask's gain over the unpruned model."""
    input:
        outcomes=expand(f"{RESULTS}/outcomes/{{lang}}.parquet", lang=study.languages),
    output:
        summary=f"{RESULTS}/summary.tsv",
    params:
        settings=lambda wildcards: plan.settings(
            "statistics", "languages", "metric", "bootstrap", "seed", own_masks=True
        ),
    shell:
        command("evaluation/summarise")
