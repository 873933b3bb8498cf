# What is installed, and adding ltm.

versions <- function() {
  version <- function(name) if (requireNamespace(name, quietly = TRUE)) format(utils::packageVersion(name)) else ""
  c(format(getRversion()), version("mirt"), version("ltm"))
}

install_ltm <- function(repository) {
  options(timeout = 30)
  utils::install.packages("ltm", lib = .Library, repos = repository, quiet = TRUE)
  invisible()
}
