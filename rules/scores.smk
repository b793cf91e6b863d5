rule shapley:
    """Estimate every head's Shapley value on one language's dev subset."""
    input:
        checkpoint=plan.checkpoint,
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        parts=lambda wildcards: plan.shard_files(wildcards.lang),
    output:
        scores=f"{RESULTS}/scores/shapley/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/shapley/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/shapley/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang),
        arguments=arguments(ledger="shapley"),
    shell:
        command("scores/shapley")


if study.shapley.shards > 1:

    # Run the gradient screen once, for all shards.
    use rule shapley as shapley_screen with:
        input:
            checkpoint=plan.checkpoint,
            card=f"{RESULTS}/model.json",
            dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
        output:
            part=f"{RESULTS}/shards/{{lang}}/screen.npz",
        log:
            f"{RESULTS}/logs/shapley_screen/{{lang}}.log",
        benchmark:
            f"{RESULTS}/benchmarks/shapley_screen/{{lang}}.tsv"
        params:
            settings=lambda wildcards: plan.shapley_settings(wildcards.lang, shard=None),
            arguments=arguments(ledger="screen"),

    # Sample one share of the heads.
    use rule shapley as shapley_shard with:
        input:
            checkpoint=plan.checkpoint,
            card=f"{RESULTS}/model.json",
            dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
            parts=[f"{RESULTS}/shards/{{lang}}/screen.npz"] if study.shapley.estimator == "screened" else [],
        output:
            part=f"{RESULTS}/shards/{{lang}}/{{shard}}.npz",
        log:
            f"{RESULTS}/logs/shapley_shard/{{lang}}/{{shard}}.log",
        benchmark:
            f"{RESULTS}/benchmarks/shapley_shard/{{lang}}/{{shard}}.tsv"
        params:
            settings=lambda wildcards: plan.shapley_settings(
                wildcards.lang, shard=(int(wildcards.shard), study.shapley.shards)
            ),
            arguments=arguments(ledger=lambda wildcards: wildcards.shard),


rule score_heads:
    """Score heads by a method that gives each one number, such as the gradient's size."""
    input:
        checkpoint=plan.checkpoint,
        # No head is scored before the checkpoint has passed its checks.
        card=f"{RESULTS}/model.json",
        dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
    output:
        scores=f"{RESULTS}/scores/{{scorer}}/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/score_heads/{{scorer}}/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/score_heads/{{scorer}}/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.method_settings("scores", wildcards.scorer, wildcards.lang),
        arguments=arguments(),
    shell:
        command("scores/score_heads")


rule random:
    """Rank heads at random."""
    input:
        card=f"{RESULTS}/model.json",
    output:
        scores=f"{RESULTS}/scores/random/{{lang}}.parquet",
    log:
        f"{RESULTS}/logs/random/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/random/{{lang}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("scores", "seed", "random_masks"),
        arguments=arguments(),
    shell:
        command("scores/random_ranking")
