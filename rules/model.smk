rule fetch_model:
    """Gather the model's files, so that no later job needs the network."""
    output:
        base=directory(f"{RESULTS}/base_model"),
    localrule: True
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
        threads: study.compute.threads
        resources:
            **TO_TRAIN,
        params:
            settings=lambda wildcards: plan.settings(
                "finetune", "finetune", "seed", encoding=plan.unweighted_encoding(study.source_language)
            ),
        shell:
            command("model/finetune")


rule describe_model:
    """Check that the checkpoint fits the task, and record its identity."""
    input:
        base=f"{RESULTS}/base_model",
        checkpoint=plan.checkpoint,
    output:
        card=f"{RESULTS}/model.json",
    resources:
        mem_mb=TO_LOAD,
    params:
        settings=lambda wildcards: plan.settings("finetune", "task"),
    shell:
        command("model/describe_model")


rule export_model:
    """Write a language's chosen option as a checkpoint that loads without headprune."""
    input:
        unpack(lambda wildcards: plan.options.inputs_to_export(plan.shipped(wildcards.lang), wildcards.lang)),
        checkpoint=plan.checkpoint,
    output:
        folder=directory(f"{RESULTS}/export/{{lang}}"),
    resources:
        mem_mb=TO_LOAD,
    params:
        settings=lambda wildcards: plan.export_settings(wildcards.lang),
    shell:
        command("model/export_model")
