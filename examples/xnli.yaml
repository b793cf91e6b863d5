# Held and Yang's XNLI study: XLM-R base, tuned on English MultiNLI, pruned for 15 languages. It wants a GPU.
name: xnli
task: text_classification
model: FacebookAI/xlm-roberta-base
# Two epochs of the 392,702 training pairs.
finetune: { steps: 24544, learning_rate: 2.0e-5, batch_size: 32, warmup: 0.06 }
source_language: en
languages: [en, ar, bg, de, el, es, fr, hi, ru, sw, th, tr, ur, vi, zh]

data:
  # Set this to read dev-LANG.* and test-LANG.* from a folder instead of the Hub, and data.train for other training pairs.
  folder: null
  hub: facebook/xnli
  subset: "{lang}"
dev_size: 512
methods: [shapley, fixed_dev, pooled, gradient, random] # fixed_dev is the paper's own rule

analyses:
  zero_shot: true # Table 3
  curves: [en] # Figure 3
  attention: true # Figures 4 and 5
  stability: [en]
