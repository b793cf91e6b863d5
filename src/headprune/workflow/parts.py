"""The figures and tables that a study's report holds."""

from headprune.study.schema import Study


def report_parts(study: Study) -> list[str]:
    """Paths inside the study's results."""

    def count(analysis: str) -> int:
        return len(study.languages_for(analysis))

    has_values = "shapley" in study.methods
    wanted = {
        "figures/gains.svg tables/targeted.tex": True,
        "choices.tsv analyses/by_label.tsv figures/shipping.svg figures/choices.svg": not study.generates,
        "analyses/beyond_bias.tsv": has_values and not study.generates,
        "figures/maps.svg": count("maps") and study.main_method != "random",
        "figures/correlation.svg": has_values and count("correlation") > 1,
        "analyses/head_types.tsv": has_values and count("head_types") > 1,
        "analyses/zero_shot.tsv tables/zero_shot.tex": count("zero_shot"),
        "figures/transfer.svg": count("transfer"),
        "figures/curves.svg": count("curves"),
        "figures/attention.svg": count("attention"),
        "analyses/stability.tsv": count("stability"),
        "analyses/control.tsv": count("finetune_control"),
        "analyses/comparison.tsv": study.compares_methods,
        "analyses/head_roles.tsv": study.roles,
        "l0.tsv figures/l0.svg": study.l0,
        "perplexity.tsv figures/perplexity.svg language_heads.tsv figures/language_heads.svg": study.lahis,
        "analyses/off_target.tsv": count("off_target"),
        "analyses/conflict.tsv": count("conflict"),
        "analyses/soft_mask.tsv": count("soft_mask"),
    }
    return [file for files, is_wanted in wanted.items() if is_wanted for file in files.split()]
