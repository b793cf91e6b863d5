name: frozen
model: someone/model
source_language: en
task: token_classification
languages: [en, zh]
data: { hub: someone/data, subset: "{lang}" }
finetune: {}
methods: [shapley, gradient, random, lahis, confidence, lrp, l0]
shapley: { shards: 2 }
analyses:
  { zero_shot: true, transfer: true, curves: [zh], attention: true, stability: [zh], finetune_control: [zh] }
roles: { trees: { en: en_ewt } }
l0: { lambdas: [0.01] }
