# These rules are local, since they may need the network.


rule read_train:
    """Read a language's training examples."""
    input:
        files=lambda wildcards: ancient(plan.files("train", wildcards.lang)),
    output:
        train=f"{RESULTS}/examples/train/{{lang}}.parquet",
    localrule: True
    params:
        settings=lambda wildcards: plan.data_settings("train", wildcards.lang),
        # No setting: a language that is added later must not retrain the model for all the others.
        arguments=arguments(tests=lambda wildcards: plan.tests_after_training(wildcards.lang)),
    shell:
        command("data/read_train")


rule name_labels:
    """Settle the model's labels, which all data is matched to."""
    input:
        base=f"{RESULTS}/base_model",
        train=f"{RESULTS}/examples/train/{study.source_language}.parquet" if study.finetune else [],
    output:
        names=f"{RESULTS}/labels.json",
    localrule: True
    params:
        settings=lambda wildcards: plan.settings("data", "labels", "generates", entities=study.metric == "entity_f1"),
    shell:
        command("data/name_labels")


rule sample_dev:
    """Draw the examples that heads are scored on."""
    input:
        names=f"{RESULTS}/labels.json",
        files=lambda wildcards: ancient(plan.files("dev", wildcards.lang)),
    output:
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    localrule: True
    params:
        settings=lambda wildcards: plan.dev_data_settings(wildcards.lang),
    shell:
        command("data/sample_dev")


rule sample_test:
    """Take the examples that masks are tested on."""
    input:
        names=f"{RESULTS}/labels.json",
        files=lambda wildcards: ancient(plan.files("test", wildcards.lang)),
        train=lambda wildcards: plan.trained_on(wildcards.lang),
    output:
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
    localrule: True
    params:
        settings=lambda wildcards: plan.data_settings(
            "test",
            wildcards.lang,
            "test_size",
            "seed",
            carved_size=plan.carved_size if wildcards.lang in study.languages else None,
        ),
    shell:
        command("data/sample_test")


rule sample_text:
    """Take the raw text that a compact model learns from."""
    input:
        files=lambda wildcards: ancient(plan.files("unlabelled", wildcards.lang)),
    output:
        text=f"{RESULTS}/examples/unlabelled/{{lang}}.parquet",
    localrule: True
    params:
        settings=lambda wildcards: plan.text_settings(wildcards.lang),
    shell:
        command("data/sample_text")
