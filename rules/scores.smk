rule shapley:
    """Estimate every head's Shapley value on one language's dev subset."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        parts=lambda wildcards: plan.shard_files(wildcards.lang),
    output:
        scores=f"{RESULTS}/scores/shapley/{{lang}}.parquet",
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang),
        arguments=arguments(state_name="shapley"),
    shell:
        command("scores/shapley")


if study.shapley.as_used().shards > 1:

    # Run the gradient screen once, for all shards.
    use rule shapley as shapley_screen with:
        input:
            checkpoint=plan.checkpoint,
            card=f"{RESULTS}/model.json",
            dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        output:
            part=f"{RESULTS}/shards/{{lang}}/screen.npz",
        params:
            settings=lambda wildcards: plan.shapley_settings(wildcards.lang, shard=None),
            arguments=arguments(state_name="screen"),

    # Sample one share of the heads.
    use rule shapley as shapley_shard with:
        input:
            checkpoint=plan.checkpoint,
            card=f"{RESULTS}/model.json",
            dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
            parts=[f"{RESULTS}/shards/{{lang}}/screen.npz"] if study.shapley.estimator == "screened" else [],
        output:
            part=f"{RESULTS}/shards/{{lang}}/{{shard}}.npz",
        params:
            settings=lambda wildcards: plan.shapley_settings(
                wildcards.lang, shard=(int(wildcards.shard), study.shapley.shards)
            ),
            arguments=arguments(state_name=lambda wildcards: wildcards.shard),


rule score_heads:
    """Score heads by a method that gives each one number, such as the gradient's size."""
    input:
        checkpoint=plan.checkpoint,
        # No head is scored before the checkpoint has passed its checks.
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        scores=f"{RESULTS}/scores/{{scorer}}/{{lang}}.parquet",
    threads: study.compute.threads
    resources:
        **TO_RUN,
    params:
        settings=lambda wildcards: plan.method_settings("scores", wildcards.scorer, wildcards.lang),
    shell:
        command("scores/score_heads")


rule random:
    """Rank heads at random."""
    input:
        card=f"{RESULTS}/model.json",
    output:
        scores=f"{RESULTS}/scores/random/{{lang}}.parquet",
    localrule: True
    params:
        settings=lambda wildcards: plan.settings("scores", "seed", "random_masks"),
    shell:
        command("scores/random_ranking")
