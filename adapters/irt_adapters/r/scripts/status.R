# What is installed, and adding ltm.

versions <- function() {
  version <- function(name) if (requireNamespace(name, quietly = TRUE)) format(utils::packageVersion(name)) else ""
  c(format(getRversion()), version("mirt"), version("ltm"))
}

# Returns what went wrong, if anything: CRAN may well be out of reach.
install_ltm <- function(repository) {
  options(timeout = 30)
  tryCatch(
    utils::install.packages("ltm", lib = .Library, repos = repository, quiet = TRUE),
    warning = conditionMessage, error = conditionMessage
  )
}
