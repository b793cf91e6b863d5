# Voita et al. on t5-small, English to German: head roles, an L0 sweep, and every method's ranking. Sized for 2 cores.
name: voita
task: translation
model: google-t5/t5-small
source_language: en
languages: [de]

data:
  # Set this to read dev-LANG.* and test-LANG.* from a folder instead of the Hub.
  folder: null
  hub: facebook/xnli
  subset: "{lang}"
  # XNLI's dev and test sentences were translated by people, row by row. Its training set was not.
  aligned: true
  splits: { train: validation }
dev_size: 128
test_size: 1000
test_precision: auto

methods: [shapley, gradient, confidence, lrp, l0, random]
random_masks: 1
shapley: { truncation: 0.75, candidates: 24, samples: 128, screen_samples: 256 }
analyses: { comparison: true, curves: true, curve_points: 7, curve_examples: 100, curve_permutations: null }

roles:
  trees: { en: en_ewt }
  # Set this to read en_ewt-ud-dev.conllu from a folder instead of the Hub.
  folder: null

# Chosen on held-out training sentences. On so little text, more steps or a higher rate do no better.
l0: { lambdas: [0, 0.01, 0.013, 0.02, 0.05], steps: 300, learning_rate: 5.0e-4 }

# A model this small is fastest as one job per core, and several such jobs fit on one GPU.
compute: { threads: 1, gpus: 0 }
