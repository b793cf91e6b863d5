name: frozen
model: someone/model
source_language: en
task: translation
languages: [de]
data: { hub: someone/data, subset: "{lang}", aligned: true }
l0: { lambdas: [0.01] }
