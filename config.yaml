# The demo study: small, real, and too small for conclusions. docs/configuration.md lists every key.
# A config of your own (--configfile FILE) inherits nothing from this file.
name: demo # results go to results/demo/
task: token_classification
model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 # a Hub id or a folder

# Leave this out for a model that is already fine-tuned.
finetune: { steps: 180, learning_rate: 2.0e-4, batch_size: 10 }
source_language: en
languages: [hi, zh] # examples/demo also has en and es
label_piece: first_nonblank # most Chinese words start with a bare marker, which says little about their tag

data:
  train: examples/demo/train-en.tsv
  dev: examples/demo/dev-{lang}.tsv
  test: examples/demo/test-{lang}.tsv
dev_size: 512 # the demo has 80 sentences per language, and uses them all
test_size: null # null: all of it

methods: [shapley, gradient, random]
# Fewer draws than the default: with 80 sentences, more would mostly repeat them.
shapley: { samples: 160 }
# Also a model with a tenth of the layers' FLOPs for each language, exported to ONNX and timed.
compact: { flops: 0.1, steps: 160 }
tuned_gates: null
dev_finetune: null
