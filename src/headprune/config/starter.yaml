# A headprune study. `headprune check FILE` shows what it understands; `headprune run FILE` runs it.
# Commented keys show their defaults, or an example.

name: my-study # results go to results/my-study/
task: token_classification # or text_classification, language_modeling, question_answering, translation
model: FacebookAI/xlm-roberta-base # a Hub id or a folder, of a model or of a PEFT adapter

# Remove finetune and data.train for a model that is already fine-tuned.
finetune: { steps: 1000, learning_rate: 5.0e-5, batch_size: 10 }
source_language: en
languages: [en, zh]
# unlabelled_languages: [yo] # these need no labels

data: # files, globs or lists of them: TSV, CSV, CoNLL-U, JSON Lines, Parquet or xlsx
  train: data/train-en.tsv
  dev: data/dev-{lang}.*
  test: data/test-{lang}.*
  # unlabelled: data/text-{lang}.txt # raw text, for compact models
  # dev_from_test: true # instead of dev, if the model has seen the dev set
  # hub: facebook/xnli # instead of files
  # subset: "{lang}"

# compact: { flops: 0.08 } # also a smaller, faster model for each language
# dev_size: 512
# test_size: null # all of it
# methods: [shapley, gradient, random] # also pooled, shrunk, lahis, confidence, lrp, l0
# metric: accuracy # or macro_f1, entity_f1
# label_piece: first # first_nonblank skips a bare word marker
# selection: { rule: best_prefix } # or { count: 10 }, { fraction: 0.1 }
# analyses: { zero_shot: true, attention: true }
