if study.lahis:

    rule find_language_heads:
        """Split the top LAHIS heads into general and language-specific ones."""
        input:
            scores=expand(f"{RESULTS}/scores/lahis/{{lang}}.parquet", lang=study.languages),
        output:
            sets=f"{RESULTS}/language_heads.json",
            table=f"{RESULTS}/language_heads.tsv",
        params:
            settings=lambda wildcards: plan.settings(
                "analyses",
                "languages",
                settings=study.lahis.model_dump(include={"candidates", "general_languages", "specific", "steered"}),
            ),
        shell:
            command("experiments/find_language_heads")

    rule measure_perplexity:
        """Close each set of heads, and as many random ones, on one language's test text."""
        input:
            checkpoint=plan.checkpoint,
            test=f"{RESULTS}/examples/test/{{lang}}.parquet",
            sets=f"{RESULTS}/language_heads.json",
        output:
            outcomes=f"{RESULTS}/analyses/perplexity/{{lang}}.parquet",
        threads: study.compute.threads
        resources:
            **TO_RUN,
        params:
            settings=lambda wildcards: plan.test_settings(wildcards.lang, "seed"),
        shell:
            command("experiments/measure_perplexity")

    rule tabulate_perplexity:
        """Bootstrap the ratios to the ungated model's perplexity."""
        input:
            outcomes=expand(f"{RESULTS}/analyses/perplexity/{{lang}}.parquet", lang=study.languages),
        output:
            table=f"{RESULTS}/perplexity.tsv",
        params:
            settings=lambda wildcards: plan.settings("statistics", "languages", "bootstrap", "seed"),
        shell:
            command("experiments/tabulate_perplexity")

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
        localrule: True
        params:
            settings=lambda wildcards: plan.data_settings(
                "test_questions",
                wildcards.lang,
                "seed",
                dev_source=plan.sources.get(("dev_questions", wildcards.lang)),
                dev_content=plan.content("dev_questions", wildcards.lang),
                size=study.lahis.soft_mask_training.questions,
            ),
        shell:
            command("experiments/split_questions")

    rule steer:
        """Answer questions with the source language's heads suppressed, or the language's own enhanced."""
        input:
            checkpoint=plan.checkpoint,
            sets=f"{RESULTS}/language_heads.json",
            test=f"{RESULTS}/examples/test_questions/{{lang}}.parquet",
            originals=f"{RESULTS}/examples/test_questions/{study.source_language}.parquet",
        output:
            outcomes=f"{RESULTS}/analyses/{{steering}}/{{lang}}.parquet",
        threads: study.compute.threads
        resources:
            **TO_RUN,
        params:
            settings=lambda wildcards: plan.test_settings(
                wildcards.lang,
                "seed",
                task="question_answering",
                experiment=wildcards.steering,
                source_encoding=study.encoding(study.source_language, "question_answering"),
                settings=study.lahis.model_dump(include={"enhance", "steering_tokens", "test_questions"}),
            ),
        shell:
            command("experiments/steer")

    rule tabulate_steering:
        """Bootstrap what steering changed."""
        input:
            outcomes=lambda wildcards: plan.analysis_outcomes(wildcards.steering),
        output:
            table=f"{RESULTS}/analyses/{{steering}}.tsv",
        params:
            settings=lambda wildcards: plan.settings("statistics", "bootstrap", "seed", experiment=wildcards.steering),
        shell:
            command("experiments/tabulate_steering")

    # Train the gates of the top LAHIS heads, or of as many random ones, on questions.
    use rule fit_mask as train_soft_mask with:
        input:
            checkpoint=plan.checkpoint,
            examples=f"{RESULTS}/examples/training_questions/{{lang}}.parquet",
            ranking=f"{RESULTS}/scores/lahis/{{lang}}.parquet",
        output:
            mask=f"{RESULTS}/masks/{{soft}}/{{lang}}.json",
        params:
            settings=lambda wildcards: plan.dev_settings(
                "masks",
                wildcards.lang,
                "seed",
                task="question_answering",
                method=wildcards.soft,
                settings=study.settings_of(wildcards.soft),
            ),

    # Answer held-out questions under the soft mask and its control.
    use rule evaluate as evaluate_soft_mask with:
        input:
            checkpoint=plan.checkpoint,
            test=f"{RESULTS}/examples/test_questions/{{lang}}.parquet",
            masks=expand(f"{RESULTS}/masks/{{soft}}/{{{{lang}}}}.json", soft=["soft", "soft_random"]),
        output:
            outcomes=f"{RESULTS}/analyses/soft_mask/{{lang}}.parquet",
        params:
            settings=lambda wildcards: plan.test_settings(
                wildcards.lang, task="question_answering", size=study.lahis.test_questions
            ),
            arguments=arguments(methods=["soft", "soft_random"]),


if study.roles:

    rule read_trees:
        """Read a language's dependency trees."""
        input:
            files=lambda wildcards: ancient(plan.files("trees", wildcards.lang)),
        output:
            trees=f"{RESULTS}/examples/trees/{{lang}}.json",
        localrule: True
        params:
            settings=lambda wildcards: plan.data_settings("trees", wildcards.lang, "seed", most=study.roles.sentences),
        shell:
            command("experiments/read_trees")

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
        threads: study.compute.threads
        resources:
            **TO_RUN,
        params:
            settings=lambda wildcards: plan.settings(
                "analyses",
                encoding=plan.unweighted_encoding(plan.language_reading(wildcards.lang)),
                most=study.roles.sentences,
            ),
        shell:
            command("experiments/detect_roles")

    rule join_roles:
        """Put every head's role beside its score and its gate."""
        input:
            roles=plan.role_tables(),
            scores=expand(f"{RESULTS}/scores/{study.main_method}/{{lang}}.parquet", lang=study.languages),
            masks=expand(f"{RESULTS}/masks/{study.main_method}/{{lang}}.json", lang=study.languages),
        output:
            table=f"{RESULTS}/analyses/head_roles.tsv",
        params:
            settings=lambda wildcards: plan.settings("analyses", "languages"),
        shell:
            command("experiments/join_roles")


if study.l0:

    rule train_l0:
        """Learn Hard Concrete gates under one penalty."""
        input:
            checkpoint=plan.checkpoint,
            train=f"{RESULTS}/examples/train/{{lang}}.parquet",
        output:
            mask=f"{RESULTS}/l0/{{lang}}/{{penalty}}/mask.json",
            trained=directory(f"{RESULTS}/l0/{{lang}}/{{penalty}}/checkpoint") if study.l0.train_weights else [],
        threads: study.compute.threads
        resources:
            **TO_TRAIN,
        params:
            settings=lambda wildcards: plan.settings(
                "finetune",
                "seed",
                encoding=plan.unweighted_encoding(wildcards.lang),
                settings=study.l0.model_dump(exclude={"lambdas"}),
                penalty=plan.penalties[wildcards.penalty],
            ),
        shell:
            command("experiments/train_l0")

    # Test the model that one penalty left.
    use rule evaluate as evaluate_l0 with:
        input:
            checkpoint=f"{RESULTS}/l0/{{lang}}/{{penalty}}/checkpoint" if study.l0.train_weights else plan.checkpoint,
            folded=f"{RESULTS}/l0/{{lang}}/{{penalty}}/mask.json",
            test=f"{RESULTS}/examples/test/{{lang}}.parquet",
        output:
            outcomes=f"{RESULTS}/l0/{{lang}}/{{penalty}}/outcomes.parquet",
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
        params:
            settings=lambda wildcards: plan.settings(
                "statistics", "metric", "bootstrap", "seed", lambdas=study.l0.lambdas
            ),
        shell:
            command("experiments/tabulate_l0")

    rule plot_l0:
        """Draw the sweep, and the heads kept by kind and layer."""
        input:
            table=f"{RESULTS}/l0.tsv",
            layers=f"{RESULTS}/analyses/l0_layers.tsv",
        output:
            svg=report(f"{RESULTS}/figures/l0.svg", category="Figures", labels={"figure": "l0"}),
            pdf=f"{RESULTS}/figures/l0.pdf",
        params:
            settings=lambda wildcards: plan.settings("report", "metric"),
        shell:
            command("experiments/plot_l0")
