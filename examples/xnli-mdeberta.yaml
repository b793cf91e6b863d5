# A published NLI checkpoint, as it is. It was trained on XNLI's dev set, so heads are scored on a part of the test set.
name: xnli-mdeberta
task: text_classification
model: MoritzLaurer/mDeBERTa-v3-base-mnli-xnli
languages: [sw]

data:
  # Set this to read test-LANG.* from a folder instead of the Hub.
  folder: null
  hub: facebook/xnli
  subset: "{lang}"
  dev_from_test: true
dev_size: 512
