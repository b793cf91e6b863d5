# Held and Yang's part-of-speech study: XLM-R base, tuned on English, pruned for 13 languages.
name: udpos
task: token_classification
model: FacebookAI/xlm-roberta-base
finetune: { steps: 1000, learning_rate: 5.0e-5, batch_size: 10 }
source_language: en
languages: [en, ar, bg, de, el, es, fr, hi, ru, tr, ur, vi, zh]

data:
  # Set this to read train-en.*, dev-LANG.* and test-LANG.* from a folder instead of the Hub.
  folder: null
  hub: google/xtreme
  subset:
    en: udpos.English
    ar: udpos.Arabic
    bg: udpos.Bulgarian
    de: udpos.German
    el: udpos.Greek
    es: udpos.Spanish
    fr: udpos.French
    hi: udpos.Hindi
    ru: udpos.Russian
    tr: udpos.Turkish
    ur: udpos.Urdu
    vi: udpos.Vietnamese
    zh: udpos.Chinese
dev_size: 512

# Beyond the paper: a model at a quarter of the FLOPs for each language, and tuned gates.
compact: { flops: 0.25, vocabulary: script }
