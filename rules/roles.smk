rule read_trees:
    """Read a language's dependency trees."""
    input:
        files=lambda wildcards: ancient(plan.files("trees", wildcards.lang)),
    output:
        trees=f"{RESULTS}/examples/trees/{{lang}}.json",
    log:
        f"{RESULTS}/logs/read_trees/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/read_trees/{{lang}}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.data_settings("trees", wildcards.lang, "seed", most=study.roles.sentences),
        arguments=arguments(),
    shell:
        command("roles/read_trees")


rule detect_roles:
    """Find the encoder's positional, syntactic and rare-word heads in one language."""
    input:
        checkpoint=plan.checkpoint,
        trees=lambda wildcards: (
            f"{RESULTS}/examples/trees/{wildcards.lang}.json" if wildcards.lang in study.roles.trees else []
        ),
        dev=lambda wildcards: f"{RESULTS}/examples/dev/{plan.language_reading(wildcards.lang)}.parquet",
    output:
        table=f"{RESULTS}/roles/{{lang}}.tsv",
    log:
        f"{RESULTS}/logs/detect_roles/{{lang}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/detect_roles/{{lang}}.tsv"
    conda:
        ENVIRONMENT
    threads: study.compute.threads
    resources:
        gpu=study.compute.gpus,
        mem_mb=TO_RUN,
    params:
        settings=lambda wildcards: plan.settings(
            "analyses",
            encoding=plan.unweighted_encoding(plan.language_reading(wildcards.lang)),
            most=study.roles.sentences,
        ),
        arguments=arguments(),
    shell:
        command("roles/detect_roles")


rule join_roles:
    """Put every head's role beside its score and its gate."""
    input:
        roles=plan.role_tables(),
        scores=expand(f"{RESULTS}/scores/{study.main_method}/{{lang}}.parquet", lang=study.languages),
        masks=expand(f"{RESULTS}/masks/{study.main_method}/{{lang}}.json", lang=study.languages),
    output:
        table=f"{RESULTS}/analyses/head_roles.tsv",
    log:
        f"{RESULTS}/logs/join_roles.log",
    benchmark:
        f"{RESULTS}/benchmarks/join_roles.tsv"
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.settings("analyses", "languages"),
        arguments=arguments(),
    shell:
        command("roles/join_roles")
