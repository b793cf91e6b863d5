# pip install 'headprune[slurm]' from your checkout or wheel, then: headprune run FILE --profile slurm
# Copy this folder to add your site's slurm_account and slurm_partition. See docs/clusters.md.
executor: slurm
jobs: 64
latency-wait: 60
keep-going: true
rerun-incomplete: true
# A retry continues from the saved sampling or training state, with more memory and time.
retries: 2
scheduler: greedy

# No `resources: gpu=1` here: that would allow one GPU job on the whole cluster.
default-resources:
  mem_mb: 4000 * attempt
  runtime: 15 * attempt

# A rule that loads the model asks for memory by the model's size.
set-resources:
  finetune: &train { runtime: 240 * attempt }
  train_l0: *train
  train_control: &control { runtime: 60 * attempt }
  judge_int8: *control
  export_int8: *control
  evaluate_control: *control
  shapley: &sample { runtime: 120 * attempt }
  shapley_screen: *sample
  shapley_shard: *sample
  reseed_shapley: *sample
  monte_carlo: *sample
  evaluate_curves: *sample
  evaluate_transfer: *sample
  steer: *sample
  train_soft_mask: *sample
  fit_mask: *sample
  fit_compact: *sample
  score_heads: &forward { runtime: 60 * attempt }
  select_mask: *forward
  reseed_mask: *forward
  select_pooled: *forward
  select_shrunk: *forward
  leave_out: *forward
  evaluate_transferred: *forward
  evaluate: *forward
  fit_quick_options: *forward
  evaluate_options: *forward
  evaluate_served: *forward
  export_onnx: *forward
  export_whole: *forward
  evaluate_zero_shot: *forward
  diagnose: *forward
  trace_attention: *forward
  measure_perplexity: *forward
  evaluate_soft_mask: *forward
  detect_roles: *forward
  evaluate_l0: *forward
