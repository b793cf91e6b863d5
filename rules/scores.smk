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
    params:
        settings=lambda wildcards: plan.shapley_settings(wildcards.lang),
    shell:
        command("shapley", inputs="checkpoint card dev parts", outputs="scores")


if study.shapley.shards > 1:

    rule shapley_screen:
        """Run the gradient screen once, for all shards."""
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
        conda:
            ENVIRONMENT
        threads: study.compute.threads
        resources:
            gpu=study.compute.gpus,
        params:
            settings=lambda wildcards: plan.shapley_settings(wildcards.lang, shard=None),
        shell:
            command("shapley_shard", inputs="checkpoint card dev", outputs="part")

    rule shapley_shard:
        """Sample one share of the heads."""
        input:
            checkpoint=plan.checkpoint,
            card=f"{RESULTS}/model.json",
            dev=f"{RESULTS}/examples/dev/{{lang}}.parquet",
            parts=f"{RESULTS}/shards/{{lang}}/screen.npz" if study.shapley.estimator == "screened" else [],
        output:
            part=f"{RESULTS}/shards/{{lang}}/{{shard}}.npz",
        log:
            f"{RESULTS}/logs/shapley_shard/{{lang}}/{{shard}}.log",
        benchmark:
            f"{RESULTS}/benchmarks/shapley_shard/{{lang}}/{{shard}}.tsv"
        conda:
            ENVIRONMENT
        threads: study.compute.threads
        resources:
            gpu=study.compute.gpus,
        params:
            settings=lambda wildcards: plan.shapley_settings(
                wildcards.lang, shard=(int(wildcards.shard), study.shapley.shards)
            ),
        shell:
            command("shapley_shard", inputs="checkpoint card dev parts", outputs="part")


rule score_heads:
    """Score heads by a method that gives each one number, such as the gradient's size."""
    input:
        checkpoint=plan.checkpoint,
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
    params:
        settings=lambda wildcards: plan.dev_settings("scores", wildcards.lang, "seed", method=wildcards.scorer),
    shell:
        command("score_heads", inputs="checkpoint dev", outputs="scores")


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
    shell:
        command("random_ranking", inputs="card", outputs="scores")
