# A narrow YOLO for ultralytics. Renders are simple, and this size trains on two CPU cores within an hour.
nc: 4
# Each layer: where its input comes from, repeats, module, arguments.
backbone:
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [24, 3, 2]]
  - [-1, 1, Conv, [48, 3, 2]]
  - [-1, 1, C2f, [48, true]] # 3: an eighth of the picture's size
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 2, C2f, [64, true]] # 5: a sixteenth
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 1, C2f, [128, true]]
  - [-1, 1, SPPF, [128, 5]] # 8: a thirty-second
head:
  - [8, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 5], 1, Concat, [1]]
  - [-1, 1, C2f, [64]] # 11
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 3], 1, Concat, [1]]
  - [-1, 1, C2f, [32]] # 14
  - [[14, 11, 8], 1, Detect, [nc]]
