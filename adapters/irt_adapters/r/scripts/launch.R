# Under Rscript, work in this file's folder. Under source(), only define the functions.
if (sys.nframe() == 0) {
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  if (length(script)) main(dirname(gsub("~+~", " ", script[1], fixed = TRUE)))
}
