# Encoders with their closed heads and neurons removed, for ONNX Runtime.


rule export_onnx:
    """Export a language's chosen option, or its mask of any method or option."""
    input:
        unpack(lambda wildcards: plan.export_inputs(wildcards.exported, wildcards.lang)),
        checkpoint=plan.checkpoint,
    output:
        folder=directory(f"{RESULTS}/onnx/{{exported}}/{{lang}}"),
    log:
        f"{RESULTS}/logs/export_onnx/{{exported}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/export_onnx/{{exported}}/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.export_settings(wildcards.lang),
        arguments=arguments(),
    shell:
        command("shipping/export_onnx")


# Export the unpruned model, which the compact ones are timed against.
use rule export_onnx as export_whole with:
    input:
        checkpoint=plan.checkpoint,
    output:
        folder=directory(f"{RESULTS}/onnx/unpruned"),
    log:
        f"{RESULTS}/logs/export_whole.log",
    benchmark:
        f"{RESULTS}/benchmarks/export_whole.tsv"
    params:
        settings=lambda wildcards: plan.export_settings(study.source_language),


# Export a compact model, with the vocabulary of the dev subset's scripts.
use rule export_onnx as export_compact with:
    input:
        checkpoint=plan.checkpoint,
        masks=[f"{RESULTS}/masks/{{budget}}/{{lang}}.json"],
        text=(
            f"{RESULTS}/examples/dev/{{lang}}.parquet"
            if study.compact and study.compact.vocabulary == "script"
            else []
        ),
    output:
        folder=directory(f"{RESULTS}/{{budget}}/{{lang}}"),
    log:
        f"{RESULTS}/logs/export_compact/{{budget}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/export_compact/{{budget}}/{{lang}}.tsv"
    params:
        settings=lambda wildcards: plan.export_settings(wildcards.lang),


# Export one model of the L0 sweep.
use rule export_onnx as export_l0 with:
    input:
        checkpoint=(
            f"{RESULTS}/l0/{{lang}}/{{penalty}}/checkpoint" if study.l0 and study.l0.train_weights else plan.checkpoint
        ),
        masks=[f"{RESULTS}/l0/{{lang}}/{{penalty}}/mask.json"],
    output:
        folder=directory(f"{RESULTS}/l0/{{lang}}/{{penalty}}/onnx"),
    log:
        f"{RESULTS}/logs/export_l0/{{lang}}/{{penalty}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/export_l0/{{lang}}/{{penalty}}.tsv"
    params:
        settings=lambda wildcards: plan.export_settings(wildcards.lang),


rule evaluate_export:
    """Test a compact model from its exported file, and time it against the whole one."""
    input:
        checkpoint=plan.checkpoint,
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        mask=f"{RESULTS}/masks/{{budget}}/{{lang}}.json",
        folder=f"{RESULTS}/{{budget}}/{{lang}}",
        whole=f"{RESULTS}/onnx/unpruned",
    output:
        outcomes=f"{RESULTS}/choices/outcomes/{{budget}}/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_export/{{budget}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_export/{{budget}}/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.settings("evaluation", encoding=plan.unweighted_encoding(wildcards.lang)),
        arguments=arguments(),
    shell:
        command("shipping/evaluate_export")


rule onnx:
    input:
        [f"{RESULTS}/onnx/{plan.shipped(lang)}/{lang}" for lang in ALL_LANGUAGES],
