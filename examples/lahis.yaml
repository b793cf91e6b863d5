# LAHIS (Liu et al.) on a small chat model, sized for 2 cores. For an 8B model, see docs/language-heads.md.
name: lahis
task: language_modeling
model: HuggingFaceTB/SmolLM2-135M-Instruct
source_language: en
languages: [en, de, es, vi, zh]

data:
  # Set this to read xquad.LANG.json from a folder instead of the Hub.
  folder: null
  hub: google/xquad
  subset: "xquad.{lang}"
  # XQuAD has one split, which is divided by paragraph.
  splits: { test: validation }
  dev_from_test: true
dev_size: 32
test_size: 40
max_length: 64
test_precision: auto

methods: [shapley, lahis, random]
random_masks: 1
# Closing half of the heads would wreck the model, so nine tenths stay open.
shapley: { truncation: 0.9, candidates: 16, samples: 32, screen_samples: 64 }

generation: { system_prompt: "", context_length: 64 }
lahis:
  off_target: true
  conflict: true
  steering_tokens: 16
  soft_mask: true
  # Far fewer steps than the authors' 400, so each is larger.
  soft_mask_training: { questions: 48, epochs: 1, learning_rate: 0.05 }
  test_questions: 40

# A model this small is fastest as one job per core, and several such jobs fit on one GPU.
compute: { threads: 1, gpus: 0 }
