# Combine the models of two batches, or pool their rows? Ting and Low's experiment on a faulty display.
#   wsnmerge learning-curves theory-led
# Also try --set learner=nb, --set 'learning_curves.batches=[1, 2]' or --set learning_curves.overlap=0.5
name: theory-led

data: {kind: led, attributes: 24}
learner: ib1

learning_curves:
  sizes: [100, 200, 400, 800, 1400, 2000]  # both batches together
  test_rows: 5000
  trials: 20
