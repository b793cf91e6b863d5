# These jobs then find the unpruned model's answers stored.
AFTER_THE_MAIN_TEST = -1


# Run the source language's masks on a language.
use rule evaluate as evaluate_zero_shot with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{{method}}/{{lang}}.json", method=study.methods, lang=study.source_language),
    output:
        outcomes=f"{RESULTS}/analyses/zero_shot/{{lang}}.parquet",
    priority: AFTER_THE_MAIN_TEST
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "methods", "source_language", size=None),
        arguments=arguments(mask_languages=[study.source_language]),


# Run every language's mask on a language.
use rule evaluate as evaluate_transfer with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        masks=expand(f"{RESULTS}/masks/{study.main_method}/{{lang}}.json", lang=study.languages),
    output:
        outcomes=f"{RESULTS}/analyses/transfer/{{lang}}.parquet",
    priority: AFTER_THE_MAIN_TEST
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang, "languages", size=None),
        arguments=arguments(methods=[study.main_method], mask_languages=study.languages),


# The paper's plain Monte Carlo, with neither truncation nor the bandit.
use rule shapley as monte_carlo with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        scores=f"{RESULTS}/scores/monte_carlo/{{lang}}.parquet",
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang, shapley=study.plain_monte_carlo),
        arguments=arguments(state_name="monte_carlo"),


rule evaluate_curves:
    """Close more and more heads, in each method's order."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        scores=expand(f"{RESULTS}/scores/{{method}}/{{{{lang}}}}.parquet", method=plan.curve_methods),
    output:
        outcomes=f"{RESULTS}/analyses/curves/{{lang}}.parquet",
    priority: AFTER_THE_MAIN_TEST
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(
            wildcards.lang, "methods", "seed", points=study.analyses.curve_points, size=study.analyses.curve_examples
        ),
        arguments=arguments(curves=plan.curve_methods),
    shell:
        command("analyses/evaluate_curves")


rule train_control:
    """Fine-tune on the dev subset, instead of pruning."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        tuned=directory(f"{RESULTS}/control/{{lang}}"),
    threads: study.compute.threads
    resources:
        **TO_TRAIN,
    params:
        settings=lambda wildcards: plan.control_settings(wildcards.lang),
    shell:
        command("analyses/train_control")


rule evaluate_control:
    """Test the fine-tuned control beside the unpruned model."""
    input:
        checkpoint=plan.checkpoint,
        tuned=f"{RESULTS}/control/{{lang}}",
        card=f"{RESULTS}/model.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
    output:
        outcomes=f"{RESULTS}/analyses/control/{{lang}}.parquet",
    priority: AFTER_THE_MAIN_TEST
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang),
    shell:
        command("analyses/evaluate_control")


rule summarise_analysis:
    """Bootstrap the gains in an analysis."""
    input:
        outcomes=lambda wildcards: plan.analysis_outcomes(wildcards.analysis),
    output:
        summary=f"{RESULTS}/analyses/{{analysis}}.tsv",
    params:
        settings=lambda wildcards: plan.settings(
            "statistics",
            "bootstrap",
            "seed",
            metric="answer_match" if wildcards.analysis == "soft_mask" else study.metric,
            own_masks=False,
        ),
    shell:
        command("evaluation/summarise")


# Estimate the values again with another sampling seed.
use rule shapley as reseed_shapley with:
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        scores=f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.parquet",
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang, seed=study.seed + int(wildcards.reseed)),
        arguments=arguments(state_name=lambda wildcards: wildcards.lang),


# Choose a mask from those values.
use rule select_mask as reseed_mask with:
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        scores=f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.parquet",
    output:
        mask=f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.json",


rule compare_seeds:
    """Measure how far the masks of three seeds overlap."""
    input:
        masks=expand(f"{RESULTS}/masks/shapley/{{lang}}.json", lang=study.languages_for("stability")),
        reseeded=expand(
            f"{RESULTS}/analyses/stability/{{lang}}/{{reseed}}.json",
            lang=study.languages_for("stability"),
            reseed=[1, 2],
        ),
    output:
        table=f"{RESULTS}/analyses/stability.tsv",
    params:
        settings=lambda wildcards: plan.settings("analyses"),
        arguments=arguments(languages=study.languages_for("stability")),
    shell:
        command("analyses/compare_seeds")


rule correlate_languages:
    """Spearman correlation of the values between languages."""
    input:
        scores=expand(f"{RESULTS}/scores/shapley/{{lang}}.parquet", lang=study.languages),
    output:
        table=f"{RESULTS}/analyses/correlation.tsv",
    params:
        settings=lambda wildcards: plan.settings("analyses", "languages"),
    shell:
        command("analyses/correlate_languages")


rule type_heads:
    """Find language-agnostic and language-specific heads."""
    input:
        scores=expand(f"{RESULTS}/scores/shapley/{{lang}}.parquet", lang=study.languages),
    output:
        table=f"{RESULTS}/analyses/head_types.tsv",
    params:
        settings=lambda wildcards: plan.settings("analyses", "languages"),
    shell:
        command("analyses/type_heads")


rule trace_attention:
    """Record where every head looks."""
    input:
        checkpoint=plan.checkpoint,
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        view=f"{RESULTS}/analyses/attention/{{lang}}.json",
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.settings(
            "analyses",
            encoding=plan.unweighted_encoding(wildcards.lang),
            language=wildcards.lang,
            example=study.analyses.attention_example,
        ),
    shell:
        command("analyses/trace_attention")


rule compare_methods:
    """Rank correlations between the methods, with what each cost."""
    input:
        scores=expand(f"{RESULTS}/scores/{{method}}/{{lang}}.parquet", method=study.methods, lang=study.languages),
    output:
        table=f"{RESULTS}/analyses/comparison.tsv",
    params:
        settings=lambda wildcards: plan.settings("analyses", "languages", "methods"),
    shell:
        command("analyses/compare_methods")
