# Combine the models of two batches, or pool their rows? Ting and Low's experiment on noisy waves.
#   wsnmerge learning-curves theory-waveform
# With --set learner=tree, the merge of the two decision spaces joins the comparison.
name: theory-waveform

data: {kind: waveform, attributes: 40}
learner: ib1

learning_curves:
  sizes: [100, 200, 400, 800, 1400, 2000]  # both batches together
  test_rows: 5000
  trials: 20
