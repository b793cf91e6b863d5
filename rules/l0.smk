rule train_l0:
    """Learn Hard Concrete gates under one penalty."""
    input:
        checkpoint=plan.checkpoint,
        train=f"{RESULTS}/examples/train/{{lang}}.parquet",
    output:
        mask=f"{RESULTS}/l0/{{lang}}/{{penalty}}/mask.json",
        trained=directory(f"{RESULTS}/l0/{{lang}}/{{penalty}}/checkpoint") if study.l0.train_weights else [],
    log:
        f"{RESULTS}/logs/train_l0/{{lang}}/{{penalty}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/train_l0/{{lang}}/{{penalty}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_TRAIN,
    params:
        settings=lambda wildcards: plan.settings(
            "finetune",
            "seed",
            encoding=plan.unweighted_encoding(wildcards.lang),
            options=study.l0.model_dump(exclude={"lambdas"}),
            penalty=plan.penalties[wildcards.penalty],
        ),
        arguments=arguments(),
    shell:
        command("l0/train_l0")


# Test the model that one penalty left.
use rule evaluate as evaluate_l0 with:
    input:
        checkpoint=f"{RESULTS}/l0/{{lang}}/{{penalty}}/checkpoint" if study.l0.train_weights else plan.checkpoint,
        folded=f"{RESULTS}/l0/{{lang}}/{{penalty}}/mask.json",
        test=f"{RESULTS}/examples/test/{{lang}}.parquet",
    output:
        outcomes=f"{RESULTS}/l0/{{lang}}/{{penalty}}/outcomes.parquet",
    log:
        f"{RESULTS}/logs/evaluate_l0/{{lang}}/{{penalty}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/evaluate_l0/{{lang}}/{{penalty}}.tsv"
    params:
        settings=lambda wildcards: plan.test_settings(wildcards.lang),


rule tabulate_l0:
    """Set quality against heads kept, and count the roles that survive."""
    input:
        masks=expand(
            f"{RESULTS}/l0/{{lang}}/{{penalty}}/mask.json", lang=study.training_languages, penalty=plan.penalties
        ),
        outcomes=expand(
            f"{RESULTS}/l0/{{lang}}/{{penalty}}/outcomes.parquet",
            lang=study.training_languages,
            penalty=plan.penalties,
        ),
        roles=f"{RESULTS}/roles/{study.source_language}.tsv" if study.roles else [],
    output:
        table=f"{RESULTS}/l0.tsv",
        layers=f"{RESULTS}/analyses/l0_layers.tsv",
    log:
        f"{RESULTS}/logs/tabulate_l0.log",
    benchmark:
        f"{RESULTS}/benchmarks/tabulate_l0.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("statistics", "metric", "bootstrap", "seed", lambdas=study.l0.lambdas),
        arguments=arguments(),
    shell:
        command("l0/tabulate_l0")


rule plot_l0:
    """Draw the sweep, and the heads kept by kind and layer."""
    input:
        table=f"{RESULTS}/l0.tsv",
        layers=f"{RESULTS}/analyses/l0_layers.tsv",
    output:
        svg=report(f"{RESULTS}/figures/l0.svg", category="Figures", labels={"figure": "l0"}),
        pdf=f"{RESULTS}/figures/l0.pdf",
    log:
        f"{RESULTS}/logs/plot_l0.log",
    benchmark:
        f"{RESULTS}/benchmarks/plot_l0.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("report", "metric"),
        arguments=arguments(),
    shell:
        command("l0/plot_l0")
