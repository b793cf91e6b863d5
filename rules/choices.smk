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
    log:
        f"{RESULTS}/logs/fit_quick_options/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/fit_quick_options/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.option_settings(wildcards.lang, options=plan.options.quick),
        arguments=arguments(),
    shell:
        command("choices/fit_quick_options")


# Fine-tune without the held-out dev examples, to rank the control among the options.
use rule train_control as score_control with:
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        answers=f"{RESULTS}/choices/answers/finetune/{{lang}}.json",
    log:
        f"{RESULTS}/logs/score_control/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/score_control/{{lang}}.tsv"
    params:
        settings=lambda wildcards: plan.control_settings(wildcards.lang),


rule choose:
    """Take the most accurate option on held-out dev examples, or a compact model within the margin of it."""
    input:
        answers=lambda wildcards: plan.options.answer_files(RESULTS, wildcards.lang),
    output:
        choice=f"{RESULTS}/choices/{{lang}}.json",
    log:
        f"{RESULTS}/logs/choose/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/choose/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings(
            "statistics", "metric", "margin", "seed", alpha=study.bootstrap.alpha, budgets=plan.options.budgets
        ),
        arguments=arguments(),
    shell:
        command("choices/choose")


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
    log:
        f"{RESULTS}/logs/evaluate_options/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_options/{{lang}}.tsv"
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, methods=plan.options.hooked),
        arguments=arguments(),


rule tabulate_choices:
    """Bootstrap every option's gain, and mark the chosen ones."""
    input:
        choices=expand(f"{RESULTS}/choices/{{lang}}.json", lang=study.languages),
        outcomes=[path for lang in study.languages for path in plan.options.outcome_files(RESULTS, lang)]
        + expand(f"{RESULTS}/choices/outcomes/transferred/{{lang}}.parquet", lang=plan.tested_unlabelled),
        transferred=expand(f"{RESULTS}/masks/transferred/{{lang}}.json", lang=study.unlabelled_languages),
    output:
        table=f"{RESULTS}/choices.tsv",
        by_label=f"{RESULTS}/analyses/by_label.tsv",
        beyond_bias=f"{RESULTS}/analyses/beyond_bias.tsv" if plan.options.given else [],
    log:
        f"{RESULTS}/logs/tabulate_choices.log",
    benchmark:
        f"{RESULTS}/benchmarks/tabulate_choices.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings(
            "statistics", "languages", "unlabelled_languages", "metric", "bootstrap", "seed", files=plan.options.files
        ),
        arguments=arguments(),
    shell:
        command("choices/tabulate_choices")
