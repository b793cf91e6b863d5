rule plot_table:
    """Draw a result table, such as the gains or a language × language matrix."""
    input:
        table=lambda wildcards: plan.table_behind(wildcards.chart),
    output:
        svg=report(f"{RESULTS}/figures/{{chart}}.svg", category="Figures", labels={"figure": "{chart}"}),
        pdf=f"{RESULTS}/figures/{{chart}}.pdf",
    params:
        settings=lambda wildcards: plan.settings("report", "metric"),
    shell:
        command("report/plot_table")


rule plot_maps:
    """Draw each language's layer × head map."""
    input:
        scores=expand(f"{RESULTS}/scores/{study.main_method}/{{lang}}.parquet", lang=study.languages),
        masks=expand(f"{RESULTS}/masks/{study.main_method}/{{lang}}.json", lang=study.languages),
        roles=f"{RESULTS}/analyses/head_roles.tsv" if study.roles else [],
    output:
        svg=report(f"{RESULTS}/figures/maps.svg", category="Figures", labels={"figure": "maps"}),
        pdf=f"{RESULTS}/figures/maps.pdf",
    params:
        settings=lambda wildcards: plan.settings("report", "languages", "generates"),
    shell:
        command("report/plot_maps")


rule plot_attention:
    """Draw chosen heads' attention in every language."""
    input:
        scores=expand(f"{RESULTS}/scores/shapley/{{lang}}.parquet", lang=study.languages),
        views=expand(f"{RESULTS}/analyses/attention/{{lang}}.json", lang=study.languages),
    output:
        svg=report(f"{RESULTS}/figures/attention.svg", category="Figures", labels={"figure": "attention"}),
        table=f"{RESULTS}/analyses/separators.tsv",
    params:
        settings=lambda wildcards: plan.settings("report", "languages", heads=study.analyses.attention_heads),
    shell:
        command("report/plot_attention")


rule lay_out_scores:
    """Lay scores out as the paper's Tables 2 and 3."""
    input:
        table=lambda wildcards: plan.table_behind(wildcards.pruning),
    output:
        tsv=report(f"{RESULTS}/tables/{{pruning}}.tsv", category="Tables", labels={"table": "{pruning}"}),
        latex=f"{RESULTS}/tables/{{pruning}}.tex",
    params:
        settings=lambda wildcards: plan.settings("report", "metric", alpha=study.bootstrap.alpha),
    shell:
        command("report/lay_out_scores")


rule write_report:
    """Put verdicts, gains, figures and provenance in one offline page."""
    input:
        summary=f"{RESULTS}/summary.tsv",
        card=f"{RESULTS}/model.json",
        diagnostics=expand(f"{RESULTS}/diagnostics/{{lang}}.json", lang=study.languages),
        scores=expand(f"{RESULTS}/scores/{{method}}/{{lang}}.parquet", method=study.methods, lang=study.languages),
        outcomes=expand(f"{RESULTS}/outcomes/{{lang}}.parquet", lang=study.languages),
        choices=[] if study.generates else expand(f"{RESULTS}/choices/{{lang}}.json", lang=ALL_LANGUAGES),
        parts=[f"{RESULTS}/{part}" for part in report_parts(study)],
    output:
        page=report(f"{RESULTS}/report.html", category="Report", labels={"page": "report"}),
    params:
        settings=lambda wildcards: plan.settings("report", study=study.model_dump(exclude={"compute"})),
    shell:
        command("report/write_report")
