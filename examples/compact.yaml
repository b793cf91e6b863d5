# Compact models of an English-tuned entity tagger, from each language's raw text and a few labels.
name: compact
task: token_classification
model: my-tagger
languages: [de, es, ru]
data:
  folder: wikiann # dev-LANG.tsv and test-LANG.tsv
  unlabelled: wikiann/text-{lang}.txt
metric: entity_f1
methods: []
compact: { flops: 0.08 }
