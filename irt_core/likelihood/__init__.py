"""The likelihood of blocks of examinees on an ability grid, which calibration and scoring share."""
