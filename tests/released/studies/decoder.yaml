name: frozen
model: someone/model
source_language: en
task: language_modeling
languages: [en, zh]
data: { hub: someone/data, subset: "{lang}" }
methods: [shapley, lahis]
lahis: { off_target: true, conflict: true, soft_mask: [zh] }
export: soft
