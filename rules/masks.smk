rule select_mask:
    """Choose the heads to close, on dev data."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        scores=f"{RESULTS}/scores/shapley/{{lang}}.parquet",
    output:
        mask=f"{RESULTS}/masks/shapley/{{lang}}.json",
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.dev_settings("masks", wildcards.lang, "selection", "metric"),
    shell:
        command("masks/select_mask")


rule select_fixed_dev:
    """Close heads by the paper's own rule, beside the study's: the dev subset counts as fixed."""
    input:
        shapley=f"{RESULTS}/scores/shapley/{{lang}}.parquet",
    output:
        scores=f"{RESULTS}/scores/fixed_dev/{{lang}}.parquet",
        mask=f"{RESULTS}/masks/fixed_dev/{{lang}}.json",
    localrule: True
    params:
        settings=lambda wildcards: plan.settings("masks"),
    shell:
        command("masks/select_fixed_dev")


rule match_mask:
    """Close as many heads by a baseline's scores as Shapley closed."""
    input:
        scores=f"{RESULTS}/scores/{{baseline}}/{{lang}}.parquet",
        reference=[] if study.selection.is_fixed else f"{RESULTS}/masks/shapley/{{lang}}.json",
    output:
        mask=f"{RESULTS}/masks/{{baseline}}/{{lang}}.json",
    localrule: True
    params:
        settings=lambda wildcards: plan.settings("masks", "selection"),
    shell:
        command("masks/match_mask")


rule fit_mask:
    """Train one of a language's options on its dev subset."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        examples=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        ranking=lambda wildcards: plan.ranking_for(wildcards.trained, wildcards.lang),
    output:
        mask=f"{RESULTS}/masks/{{trained}}/{{lang}}.json",
        answers=f"{RESULTS}/choices/answers/{{trained}}/{{lang}}.json",
    threads: study.compute.threads
    resources:
        **TO_TRAIN,
    params:
        settings=lambda wildcards: plan.option_settings(
            wildcards.lang, method=wildcards.trained, settings=study.settings_of(wildcards.trained)
        ),
    shell:
        command("masks/fit_mask")


if study.pools:

    rule pool_scores:
        """Combine the languages' Shapley tables, without the model."""
        input:
            scores=expand(f"{RESULTS}/scores/shapley/{{lang}}.parquet", lang=study.languages),
        output:
            shared=expand(f"{RESULTS}/scores/pooled/{{lang}}.parquet", lang=study.languages),
            own=expand(f"{RESULTS}/scores/shrunk/{{lang}}.parquet", lang=study.languages),
        params:
            settings=lambda wildcards: plan.settings("scores", "languages"),
        shell:
            command("masks/pool_scores")

    rule select_pooled:
        """Choose one mask for all languages, on dev examples from each."""
        input:
            checkpoint=plan.checkpoint,
            dev=expand(f"{RESULTS}/examples/dev/{{lang}}.parquet", lang=study.languages),
            scores=f"{RESULTS}/scores/pooled/{study.languages[0]}.parquet",
        output:
            masks=expand(f"{RESULTS}/masks/pooled/{{lang}}.json", lang=study.languages),
        threads: study.compute.threads
        resources:
            **TO_RUN,
        params:
            settings=lambda wildcards: plan.dev_settings("masks", study.languages[0], "selection", "metric"),
        shell:
            command("masks/select_pooled")

    # Choose a language's mask from its shrunk values.
    use rule select_mask as select_shrunk with:
        input:
            checkpoint=plan.checkpoint,
            dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
            scores=f"{RESULTS}/scores/shrunk/{{lang}}.parquet",
        output:
            mask=f"{RESULTS}/masks/shrunk/{{lang}}.json",
