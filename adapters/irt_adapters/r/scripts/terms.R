# ---- Terms ---------------------------------------------------------------------------------------
# A term is an item or a group. Its reported parameters are irtflow's columns with D = 1. Its working
# parameters are mirt's slopes and intercepts, with the asymptotes g and u as proportions.

numbered <- function(stem, values, from = 1) {
  stats::setNames(as.numeric(values), paste0(stem, seq_along(values) + from - 1))
}

working <- function(term, values) {
  series <- function(stem, from) values[paste0(stem, from:(term$categories - 1))]
  from_first <- function(x) (x - x[1])[-1]
  a <- unname(values["a"])
  switch(term$model,
    dichotomous = c(a1 = a, d = -a * values[["b"]], g = values[["c"]], u = values[["upper"]]),
    graded = c(a1 = a, numbered("d", -a * series("b", 1))),
    gpcm = c(a1 = a, numbered("d", -a * cumsum(series("b", 1)))),
    nominal = c(numbered("ak", from_first(series("slope", 0))), numbered("d", from_first(series("intercept", 0)))),
    values
  )
}

reported <- function(term, par) {
  centred <- function(x) c(0, x) - mean(c(0, x))
  steps <- seq_len(term$categories - 1)
  a <- par[[1]]
  d <- unname(par[-1])
  switch(term$model,
    dichotomous = c(a = a, b = -d[1] / a, c = d[2], upper = d[3], intercept = d[1]),
    graded = c(a = a, numbered("b", -d / a), numbered("intercept", d)),
    gpcm = c(a = a, numbered("b", -diff(c(0, d)) / a), numbered("intercept", d)),
    nominal = c(numbered("slope", centred(par[steps]), 0), numbered("intercept", centred(par[-steps]), 0)),
    par
  )
}

# The item on the scale `slope * theta + intercept`.
linked <- function(item, slope, intercept) {
  rises <- startsWith(names(item$par), "a")
  steps <- startsWith(names(item$par), "d")
  item$par[rises] <- item$par[rises] / slope
  shift <- intercept * item$par[rises] * if (item$model == "gpcm") seq_len(sum(steps)) else 1
  item$par[steps] <- item$par[steps] - shift
  item
}

# A group's share at each node. The nodes do not move with the group.
shares <- function(group, par, nodes) {
  density <- if (group$model == "histogram") par else stats::dnorm(nodes, par[[1]], sqrt(par[[2]]))
  matrix(density / sum(density))
}

# ---- Tables --------------------------------------------------------------------------------------

read_table <- function(folder, name, ...) {
  utils::read.csv(file.path(folder, paste0(name, ".csv")), na.strings = "", encoding = "UTF-8", ...)
}

# The terms, each with irtflow's estimates as working parameters in $par.
read_terms <- function(folder) {
  listed <- read_table(folder, "terms", colClasses = c(name = "character"))
  estimates <- read_table(folder, "irtflow_estimates")
  # A name that a spreadsheet would run as a formula is stored with an apostrophe before it.
  names <- sub("(?s)^'('*(?:[=@\t\r]|[+-].*[^0-9.]))", "\\1", listed$name, perl = TRUE)
  lapply(listed$term, function(number) {
    term <- c(list(name = names[number]), listed[number, c("term", "role", "model", "categories")])
    own <- estimates[estimates$term == number, ]
    c(term, list(par = working(term, stats::setNames(own$value, own$parameter))))
  })
}

with_role <- function(terms, role) Filter(function(term) term$role == role, terms)

field <- function(terms, name) unlist(lapply(terms, `[[`, name))

# Rows that show every category of every item, as both packages count categories from the data.
every_category <- function(items) {
  tops <- field(items, "categories") - 1L
  outer(0:max(tops), tops, pmin)
}
