# The language-head experiments that ask the model questions.


rule split_questions:
    """Set training questions aside, and hold out those on paragraphs that nothing has used."""
    input:
        scored=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        files=lambda wildcards: ancient(
            plan.files("dev_questions", wildcards.lang) + plan.files("test_questions", wildcards.lang)
        ),
    output:
        train=f"{RESULTS}/examples/training_questions/{{lang}}.parquet",
        test=f"{RESULTS}/examples/test_questions/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/split_questions/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/split_questions/{{lang}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.data_settings(
            "test_questions",
            wildcards.lang,
            "seed",
            dev_source=plan.sources.get(("dev_questions", wildcards.lang)),
            dev_content=plan.content("dev_questions", wildcards.lang),
            size=study.lahis.soft_mask_training.questions,
        ),
        arguments=arguments(),
    shell:
        command("questions/split_questions")


rule steer:
    """Answer questions with the source language's heads suppressed, or the language's own enhanced."""
    input:
        checkpoint=plan.checkpoint,
        sets=f"{RESULTS}/language_heads.json",
        test=f"{RESULTS}/examples/test_questions/{{lang}}.parquet",
        originals=f"{RESULTS}/examples/test_questions/{study.source_language}.parquet",
    output:
        outcomes=f"{RESULTS}/analyses/{{steering}}/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/steer/{{steering}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/steer/{{steering}}/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(
            wildcards.lang,
            "seed",
            task="question_answering",
            experiment=wildcards.steering,
            source_encoding=study.encoding(study.source_language, "question_answering"),
            options=study.lahis.model_dump(include={"enhance", "steering_tokens", "test_questions"}),
        ),
        arguments=arguments(),
    shell:
        command("questions/steer")


rule tabulate_steering:
    """Bootstrap what steering changed."""
    input:
        outcomes=lambda wildcards: plan.analysis_outcomes(wildcards.steering),
    output:
        table=f"{RESULTS}/analyses/{{steering}}.tsv",
    log:
        f"{RESULTS}/logs/tabulate_steering/{{steering}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/tabulate_steering/{{steering}}.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("statistics", "bootstrap", "seed", experiment=wildcards.steering),
        arguments=arguments(),
    shell:
        command("questions/tabulate_steering")


# Train the gates of the top LAHIS heads, or of as many random ones, on questions.
use rule fit_mask as train_soft_mask with:
    input:
        checkpoint=plan.checkpoint,
        examples=f"{RESULTS}/examples/training_questions/{{lang}}.parquet",
        ranking=f"{RESULTS}/scores/lahis/{{lang}}.parquet",
    output:
        mask=f"{RESULTS}/masks/{{soft}}/{{lang}}.json",
    log:
        f"{RESULTS}/logs/train_soft_mask/{{soft}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/train_soft_mask/{{soft}}/{{lang}}.tsv"
    params:
        settings=lambda wildcards: plan.dev_settings(
            "masks",
            wildcards.lang,
            "seed",
            task="question_answering",
            method=wildcards.soft,
            options=study.options_of(wildcards.soft),
        ),
        arguments=arguments(),


# Answer held-out questions under the soft mask and its control.
use rule evaluate as evaluate_soft_mask with:
    input:
        checkpoint=plan.checkpoint,
        test=f"{RESULTS}/examples/test_questions/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{soft}}/{{{{lang}}}}.json", soft=["soft", "soft_random"]),
    output:
        outcomes=f"{RESULTS}/analyses/soft_mask/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/evaluate_soft_mask/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_soft_mask/{{lang}}.tsv"
    params:
        settings=lambda wildcards: plan.test_settings(
            wildcards.lang, task="question_answering", size=study.lahis.test_questions
        ),
        arguments=arguments(methods=["soft", "soft_random"]),
