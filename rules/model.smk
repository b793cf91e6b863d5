rule fetch_model:
    """Gather the model's files, so that no later job needs the network."""
    output:
        base=directory(f"{RESULTS}/base_model"),
    log:
        f"{RESULTS}/logs/fetch_model.log",
    benchmark:
        f"{RESULTS}/benchmarks/fetch_model.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("model", "revision", "allow_pickle", **plan.model),
        arguments=arguments(held=plan.held_model_files),
    shell:
        command("model/fetch_model")


if study.finetune:

    rule finetune:
        """Tune the model on the source language."""
        input:
            base=f"{RESULTS}/base_model",
            train=f"{RESULTS}/examples/train/{study.source_language}.parquet",
            names=f"{RESULTS}/labels.json",
        output:
            checkpoint=directory(f"{RESULTS}/checkpoint"),
        log:
            f"{RESULTS}/logs/finetune.log",
        benchmark:
            f"{RESULTS}/benchmarks/finetune.tsv"
        conda:
            ENVIRONMENT
        threads: study.compute.threads
        resources:
            gpu=study.compute.gpus,
            mem_mb=TO_TRAIN,
        params:
            settings=lambda wildcards: plan.settings(
                "finetune", "finetune", "seed", encoding=plan.unweighted_encoding(study.source_language)
            ),
            arguments=arguments(),
        shell:
            command("model/finetune")


rule describe_model:
    """Check that the checkpoint fits the task, and record its identity."""
    input:
        base=f"{RESULTS}/base_model",
        checkpoint=plan.checkpoint,
    output:
        card=f"{RESULTS}/model.json",
    log:
        f"{RESULTS}/logs/describe_model.log",
    benchmark:
        f"{RESULTS}/benchmarks/describe_model.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.settings("finetune", "task"),
        arguments=arguments(),
    shell:
        command("model/describe_model")


rule export_model:
    """Write a language's chosen option as a checkpoint that loads without headprune."""
    input:
        unpack(lambda wildcards: plan.export_inputs(plan.shipped(wildcards.lang), wildcards.lang)),
        checkpoint=plan.checkpoint,
    output:
        folder=directory(f"{RESULTS}/export/{{lang}}"),
    log:
        f"{RESULTS}/logs/export_model/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/export_model/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.export_settings(wildcards.lang),
        arguments=arguments(),
    shell:
        command("model/export_model")
