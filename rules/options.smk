# An encoder's options for each language, the choice between them on dev data, and then their test.


rule fit_quick_options:
    """Fit the options that need only a forward pass, such as the output bias."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        shapley=f"{RESULTS}/masks/shapley/{{lang}}.json" if plan.options.given else [],
    output:
        masks=expand(f"{RESULTS}/masks/{{option}}/{{{{lang}}}}.json", option=plan.options.quick),
        answers=f"{RESULTS}/choices/answers/quick/{{lang}}.json",
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.option_settings(wildcards.lang, options=plan.options.quick),
    shell:
        command("options/fit_quick_options")


rule choose:
    """Take the most accurate option on held-out dev examples, or a compact model within the margin of it."""
    input:
        unpack(lambda wildcards: plan.options.inputs_to_choose(wildcards.lang)),
    output:
        choice=f"{RESULTS}/choices/{{lang}}.json",
    params:
        settings=lambda wildcards: plan.settings(
            "statistics", "metric", "margin", "seed", alpha=study.bootstrap.alpha, budgets=plan.options.budgets
        ),
    shell:
        command("options/choose")


# Take the most accurate option of the whole size, for a compact model to imitate.
use rule choose as choose_teacher with:
    input:
        unpack(lambda wildcards: plan.options.inputs_to_choose(wildcards.lang, whole_size_only=True)),
    output:
        choice=f"{RESULTS}/choices/teachers/{{lang}}.json",
    params:
        settings=lambda wildcards: plan.settings("statistics", "metric", "margin", "seed", alpha=0.05, budgets={}),


# Run the options that share the model's weights on a language's test examples.
use rule evaluate as evaluate_options with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{option}}/{{{{lang}}}}.json", option=plan.options.hooked),
        # That job leaves most of the answers in the store.
        after=f"{RESULTS}/outcomes/{{lang}}.parquet",
    output:
        outcomes=f"{RESULTS}/choices/outcomes/hooked/{{lang}}.parquet",
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, methods=plan.options.hooked),


rule tabulate_choices:
    """Bootstrap every option's gain, and mark the chosen ones."""
    input:
        choices=expand(f"{RESULTS}/choices/{{lang}}.json", lang=ALL_LANGUAGES),
        outcomes=[path for lang in ALL_LANGUAGES for path in plan.options.outcome_files(lang)],
        tests=[path for lang in ALL_LANGUAGES if (path := plan.options.examples("test", lang))],
        # The table names these.
        after=[path for lang in ALL_LANGUAGES for path in plan.options.compact_folders(lang)],
    output:
        table=f"{RESULTS}/choices.tsv",
        by_label=f"{RESULTS}/analyses/by_label.tsv",
        disagreements=f"{RESULTS}/analyses/disagreements.tsv",
        beyond_bias=f"{RESULTS}/analyses/beyond_bias.tsv" if plan.options.given else [],
    params:
        settings=lambda wildcards: plan.settings(
            "statistics", "languages", "unlabelled_languages", "metric", "bootstrap", "seed", files=plan.options.files
        ),
    shell:
        command("options/tabulate_choices")


# Encoders with their closed heads and neurons removed, for ONNX Runtime.


rule export_onnx:
    """Export a language's chosen option, or its mask of any method or option."""
    input:
        unpack(lambda wildcards: plan.options.inputs_to_export(wildcards.exported, wildcards.lang)),
        checkpoint=plan.checkpoint,
    output:
        folder=directory(f"{RESULTS}/onnx/{{exported}}/{{lang}}"),
    resources:
        mem_mb=TO_LOAD,
    params:
        settings=lambda wildcards: plan.export_settings(wildcards.lang),
    shell:
        command("options/export_onnx")


# Export the unpruned model, which the compact ones are timed against.
use rule export_onnx as export_whole with:
    input:
        checkpoint=plan.checkpoint,
    output:
        folder=directory(f"{RESULTS}/onnx/unpruned"),
    params:
        settings=lambda wildcards: plan.export_settings(study.source_language),
        arguments=arguments(is_optional=True),


rule export_int8:
    """Quantise the whole model, which is the cheapest way to a faster one."""
    input:
        whole=f"{RESULTS}/onnx/unpruned",
    output:
        folder=directory(f"{RESULTS}/onnx/int8"),
    resources:
        mem_mb=16000,
    params:
        settings=lambda wildcards: plan.settings("export"),
    shell:
        command("options/export_int8")


rule judge_int8:
    """Note that file's answers on a language's dev subset, or else its agreement with the original on raw text."""
    input:
        whole=f"{RESULTS}/onnx/unpruned",
        fitted=f"{RESULTS}/onnx/int8",
        dev=lambda wildcards: plan.options.examples("dev", wildcards.lang),
        text=lambda wildcards: (
            [] if wildcards.lang in study.languages else plan.options.examples("unlabelled", wildcards.lang)
        ),
    output:
        answers=f"{RESULTS}/choices/answers/int8/{{lang}}.json",
    resources:
        mem_mb=8000,
    params:
        settings=lambda wildcards: plan.settings("options", "metric", "seed"),
    shell:
        command("options/judge_int8")


# Export one model of the L0 sweep.
use rule export_onnx as export_l0 with:
    input:
        checkpoint=(
            f"{RESULTS}/l0/{{lang}}/{{penalty}}/checkpoint" if study.l0 and study.l0.train_weights else plan.checkpoint
        ),
        candidates=[f"{RESULTS}/l0/{{lang}}/{{penalty}}/mask.json"],
    output:
        folder=directory(f"{RESULTS}/l0/{{lang}}/{{penalty}}/onnx"),
    params:
        settings=lambda wildcards: plan.export_settings(wildcards.lang),


rule fit_compact:
    """Prune and train a compact model, and write the files that serve it."""
    input:
        unpack(lambda wildcards: plan.options.inputs_to_teach(wildcards.lang)),
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=lambda wildcards: plan.options.examples("dev", wildcards.lang),
        text=lambda wildcards: plan.options.examples("unlabelled", wildcards.lang),
    output:
        folder=directory(f"{RESULTS}/choices/models/{{budget}}/{{lang}}"),
        answers=f"{RESULTS}/choices/answers/{{budget}}/{{lang}}.json",
    threads: study.compute.threads
    resources:
        **TO_TRAIN,
    params:
        settings=lambda wildcards: plan.compact_settings(wildcards.budget, wildcards.lang),
    shell:
        command("options/fit_compact")


rule evaluate_served:
    """Test a served file, and time it against the whole model's. Without test data, raw text does for the timing."""
    input:
        test=lambda wildcards: plan.options.examples("test", wildcards.lang),
        text=lambda wildcards: (
            []
            if plan.options.examples("test", wildcards.lang)
            else plan.options.examples("unlabelled", wildcards.lang)
        ),
        fitted=lambda wildcards: plan.options.folder(wildcards.served, wildcards.lang),
        whole=f"{RESULTS}/onnx/unpruned",
    output:
        outcomes=f"{RESULTS}/choices/outcomes/{{served}}/{{lang}}.parquet",
    resources:
        mem_mb=8000,
    params:
        settings=lambda wildcards: plan.settings("evaluation"),
    shell:
        command("options/evaluate_served")


rule export_compact:
    """Hand a compact model over, with its test result on its model card."""
    input:
        fitted=f"{RESULTS}/choices/models/{{budget}}/{{lang}}",
        tested=f"{RESULTS}/choices/outcomes/{{budget}}/{{lang}}.parquet",
        whole=lambda wildcards: plan.options.masked_outcomes(wildcards.lang),
    output:
        folder=directory(f"{RESULTS}/{{budget}}/{{lang}}"),
    params:
        settings=lambda wildcards: plan.settings("export", "metric", "bootstrap", "seed"),
    shell:
        command("options/export_compact")


rule onnx:
    input:
        [f"{RESULTS}/onnx/{plan.shipped(lang)}/{lang}" for lang in ALL_LANGUAGES],


if study.transfers:

    # Masks for languages without labels. Which one is settled on the labelled languages, each left out in turn.
    SOURCE_MASK = (
        f"{RESULTS}/masks/shapley/{study.source_language}.json" if study.source_language in study.languages else []
    )

    rule leave_out:
        """Treat a labelled language as if it had no labels, and see what the other languages' masks do for it."""
        input:
            checkpoint=plan.checkpoint,
            dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
            other_dev=lambda wildcards: plan.of_others("examples/dev/{lang}.parquet", wildcards.lang),
            other_scores=lambda wildcards: plan.of_others("scores/shapley/{lang}.parquet", wildcards.lang),
            source=SOURCE_MASK,
        output:
            answers=f"{RESULTS}/unlabelled/left_out/{{lang}}.json",
        threads: study.compute.threads
        resources:
            **TO_RUN,
        params:
            settings=lambda wildcards: plan.dev_settings("masks", wildcards.lang, "selection", "metric"),
        shell:
            command("options/leave_out")

    rule choose_transfer:
        """Take the source language's mask or the pooled one, whichever helped the left-out languages more, or none."""
        input:
            answers=expand(f"{RESULTS}/unlabelled/left_out/{{lang}}.json", lang=plan.left_out),
        output:
            choice=f"{RESULTS}/unlabelled/choice.json",
        params:
            settings=lambda wildcards: plan.settings("statistics", "metric", "seed", languages=plan.left_out),
        shell:
            command("options/choose_transfer")

    rule transfer_mask:
        """Give a language without labels the chosen mask."""
        input:
            choice=f"{RESULTS}/unlabelled/choice.json",
            pooled=f"{RESULTS}/masks/pooled/{study.languages[0]}.json",
            source=SOURCE_MASK,
        output:
            mask=f"{RESULTS}/masks/transferred/{{lang}}.json",
        localrule: True
        params:
            settings=lambda wildcards: plan.settings("masks"),
        shell:
            command("options/transfer_mask")


# Test a language without labels, under that mask if it has one.
use rule evaluate as evaluate_transferred with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=[f"{RESULTS}/masks/transferred/{{lang}}.json"] * study.transfers,
    output:
        outcomes=f"{RESULTS}/choices/outcomes/transferred/{{lang}}.parquet",
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, methods=["transferred"] * study.transfers),
